import { app, operator, stamp } from '../../test/support/objects.ts';
import { workerPool } from '../../test/support/sample-cozystack.ts';

export const title = 'Find and repair a migration that silently did not happen';

export async function setUp({ sandbox }) {
  const values = { version: 'v1.33', nodeGroups: { md0: { minReplicas: 2, maxReplicas: 5 } } };
  await sandbox.reset([
    stamp(61),
    operator('v1.7.3'),
    app('Kubernetes', 'tenant-root/kubernetes-staging', values),
    ...workerPool('tenant-root', 'staging', 'md0'),
  ]);
}

export async function play(stage) {
  stage.say('The stamp says that all has run, but cluster staging was restored from a v1.6 backup afterwards.');
  await stage.run('kubectl cozy migrate verify', { exit: 3 });
  stage.say('The repair takes only the pools that are at risk, and leaves the stamp alone.');
  await stage.run('kubectl cozy migrate repair adopt-worker-pools --yes');
  await stage.run('kubectl cozy migrate verify adopt-worker-pools');
}
