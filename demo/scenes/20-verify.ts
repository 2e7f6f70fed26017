import { object, operator, renderedBy, stamp } from '../../test/support/objects.ts';

export const title = 'Find and repair a migration that silently did not happen';

export async function setUp({ sandbox }) {
  await sandbox.reset([
    stamp(54),
    operator('v1.6.2'),
    object('KubeadmConfigTemplate', 'tenant-root/kubernetes-prod-md0', renderedBy('tenant-root/kubernetes-prod')),
  ]);
}

export async function play(stage) {
  stage.say("The stamp says that all has run, but migration 45 left no pin on this cluster's bootstrap template.");
  await stage.run('kubectl cozy migrate verify', { exit: 3 });
  stage.say('The repair uses the plan that a run would, and leaves the stamp alone.');
  await stage.run('kubectl cozy migrate repair keep-kubeadm-configs --yes');
  await stage.run('kubectl cozy migrate verify keep-kubeadm-configs');
}
