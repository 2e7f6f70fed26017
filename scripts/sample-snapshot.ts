// npm run sample: saves docs/sample-cluster.gz from the sample cluster, on a throw-away control plane.
import path from 'node:path';
import { runMain } from '../test/support/run-main.ts';
import { sampleCluster } from '../test/support/sample-snapshot.ts';
import { ROOT, Sandbox } from '../test/support/sandbox.ts';

await runMain(async () => {
  const sandbox = await new Sandbox().start();
  await sandbox.reset(sampleCluster());
  console.log((await sandbox.cozy(['snapshot', 'save', path.join(ROOT, 'docs/sample-cluster.gz')])).stdout);
});
