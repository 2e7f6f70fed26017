import { operator, stamp } from '../../test/support/objects.ts';
import { sinceV16 } from '../../test/support/sample-cozystack.ts';

export const title = 'Take a cluster from v1.6 to v1.7.3';

export async function setUp({ sandbox }) {
  await sandbox.reset([stamp(54), operator('v1.7.3'), ...sinceV16()]);
}

export async function play(stage) {
  const { sandbox } = stage;
  stage.say('This cluster ran v1.6, and its operator now asks for v1.7.3.');
  await stage.run('kubectl cozy migrate status');

  stage.say('The preview writes nothing. Without migration 56, Helm would delete both worker pools of cluster prod.');
  await stage.run('kubectl cozy migrate run --dry-run');

  stage.say(
    'Now the API server stops answering for MachineDeployments. To take that for "there are none" would lose the workers.',
  );
  sandbox.proxy.fail(/^GET .*\/machinedeployments$/, 503);
  await stage.run('kubectl cozy migrate run --yes --retries 1', { exit: 1 });
  sandbox.proxy.clear();

  stage.say('The server is well again. The plan is the one above, so it goes to a file this time.');
  await stage.run('kubectl cozy migrate run --yes --backup-dir backups >plan.txt');
  await stage.run('kubectl cozy migrate status --check');

  stage.say('Each pool now has a release of its own.');
  await stage.run('kubectl -n tenant-shop get helmreleases -l apps.cozystack.io/application.kind=KubernetesNodes');
}
