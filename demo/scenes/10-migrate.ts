import { operator, stamp } from '../../test/support/objects.ts';
import { sinceV15 } from '../../test/support/sample-cozystack.ts';

export const title = 'Take a cluster through its migrations';

export async function setUp({ sandbox }) {
  await sandbox.reset([stamp(45), operator('v1.7.0'), ...sinceV15()]);
  sandbox.write('releases.yaml', 'releases:\n  v1.7.0: {target: 57}\n');
}

export async function play(stage) {
  const { sandbox } = stage;
  stage.say(
    'This cluster ran v1.5.3, and its operator now asks for v1.7.0. That release is made up: no tagged one has\n' +
      'migration 56 yet, so a file adds it to the release table.',
  );
  await stage.run('cat releases.yaml');
  await stage.run('kubectl cozy migrate status --releases releases.yaml');

  stage.say(
    'The preview writes nothing. Each migration is planned on top of the earlier ones: 56 sees the md0 that 47 adds.',
  );
  await stage.run('kubectl cozy migrate run --releases releases.yaml --dry-run');

  stage.say(
    'Now the API server stops answering for MachineDeployments. To take that for "there are none" would lose the workers.',
  );
  sandbox.proxy.fail(/^GET .*\/machinedeployments$/, 503);
  await stage.run('kubectl cozy migrate run --releases releases.yaml --yes --retries 1', { exit: 1 });
  sandbox.proxy.clear();

  stage.say('The server is well again. The plan is the one above, so it goes to a file this time.');
  await stage.run('kubectl cozy migrate run --releases releases.yaml --yes --backup-dir backups >plan.txt');
  await stage.run('kubectl cozy migrate status --releases releases.yaml --check');
}
