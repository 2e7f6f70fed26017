import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { startGarbageCollector } from './garbage-collector.ts';
import { SIZE, tenant } from './objects.ts';

const acme = tenant('tenant-acme');
const SOURCES = {
  'bucket-bucket-shop': acme.claim('bucket-shop', 'shop'),
  'pod-shop': acme.pod('shop', 'shop'),
  'pvc-shop': acme.volume('shop', 'shop'),
  'svc-shop': acme.service('shop', 'shop'),
};
const DELETE = 'delete -n tenant-acme bucketclaim/bucket-shop pod/shop pvc/shop service/shop';

describe('Workloads under the real garbage collector', () => {
  const sandbox = useSandbox();
  let stop;
  after(() => stop?.());
  const findings = async () =>
    (await sandbox.cozy('workloads list -o json')).json.workloads.map(({ finding }) => finding);

  it('outlive their sources as orphans, and go with them once adopted', async () => {
    const workloads = Object.entries(SOURCES).map(([name, source]) =>
      acme.workload(name, 'shop', { [SIZE]: '1Gi' }, [source]),
    );
    await sandbox.reset([acme.monitor('shop'), ...Object.values(SOURCES), ...workloads]);
    stop = startGarbageCollector(sandbox);

    await sandbox.kubectl(`${DELETE} --cascade=orphan`);
    assert.deepEqual(await findings(), Array(4).fill('source-gone'));
    await sandbox.store.create(...Object.values(SOURCES));
    assert.deepEqual(await findings(), ['undecided', 'orphan', 'orphan', 'orphan']);

    // The bucket gets a Workload that the plugin made, the others one that it patched.
    await sandbox.cozy('workloads adopt-orphans --bucket-names short --yes');
    assert.deepEqual(await findings(), Array(4).fill('ok'));
    await sandbox.kubectl(DELETE);
    await eventually('the Workloads to be collected', async () => !(await sandbox.store.list('Workload')).length);
  });
});
