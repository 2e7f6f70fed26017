import { sampleCluster } from '../../test/support/sample-snapshot.ts';

export const title = 'Snapshots: let someone with no access ask what you could';

export function setUp({ sandbox }) {
  return sandbox.reset(sampleCluster());
}

export async function play(stage) {
  await stage.run('kubectl cozy snapshot save cluster.gz');

  stage.say('The database has a password in its values. The file is lines of JSON, so you can see what you give away.');
  await stage.run(`gunzip <cluster.gz | grep -o '"password":"[^"]*"'`);

  stage.say('A vendor has the file, and no kubeconfig.');
  await stage.run('KUBECONFIG= kubectl cozy platform check --to v1.7.3 --snapshot cluster.gz', { exit: 3 });

  stage.say('Finance gets the bill of that moment.');
  await stage.run('KUBECONFIG= kubectl cozy workloads list -o csv --snapshot cluster.gz');
}
