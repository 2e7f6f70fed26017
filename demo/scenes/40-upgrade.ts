import { readFileSync } from 'node:fs';
import { condition } from '../../test/support/objects.ts';
import { member } from '../../test/upgrade/objects.ts';
import { simulateDaemons } from '../upgrade/daemons.ts';

export const title = 'Node upgrades: in waves, and only the kubelet says "done"';

let stopDaemons;

export async function setUp({ sandbox, store }) {
  const nodes = [
    member('cp-1', 'control'),
    member('cp-2', 'control'),
    member('app-1', 'apps'),
    member('app-2', 'apps'),
    member('gpu-1', 'gpu', { ready: false }),
    member('disk-1', 'storage'),
  ];
  await sandbox.reset(nodes, { serve: ['KubeUpgradePlan'] });
  sandbox.write('plan.yaml', readFileSync(new URL('../upgrade/plan.yaml', import.meta.url)));
  stopDaemons = simulateDaemons(store);
}

export async function play(stage) {
  stage.say(
    'The API server is real, but the nodes are simulated: a script plays their kubelets and upgrade daemons.\n' +
      'plan.yaml has four groups. One node is down, so nothing may start.',
  );
  await stage.run('kubectl cozy upgrade plan -f plan.yaml', { exit: 3 });

  await stage.store.patch('Node gpu-1', { status: { conditions: [condition('Ready', true)] } });
  stage.say('gpu-1 is back. Each wave starts when every kubelet before it reports the new version.');
  await stage.run('kubectl cozy upgrade apply -f plan.yaml --wait --interval 250ms --timeout 2m --yes');

  stage.say('The plan is stored in the cluster, so removing it and its daemons needs no file.');
  await stage.run('kubectl cozy upgrade delete --yes');
}

export function tearDown() {
  return stopDaemons();
}
