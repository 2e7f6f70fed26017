import { eventually } from '../../test/support/eventually.ts';
import { startGarbageCollector } from '../../test/workloads/garbage-collector.ts';
import { ADDRESSES, SIZE, STORAGE, tenant } from '../../test/workloads/objects.ts';

export const title = 'Workloads: stop billing tenants for what they no longer have';

const acme = tenant('tenant-acme');
const nova = tenant('tenant-nova');
let stopCollector;

export async function setUp({ sandbox, store }) {
  const photos = acme.claim('bucket-photos');
  const database = nova.pod('db-1', 'db');
  const address = nova.service('db', 'db');
  const disks = [nova.volume('db-1', 'db'), nova.volume('db-2', 'db')];
  await sandbox.reset([
    acme.monitor('bucket-photos'),
    photos,
    acme.workload('bucket-photos', 'bucket-photos', { [SIZE]: '120Gi' }, [photos]),
    acme.workload('bucket-bucket-photos', 'bucket-photos', { [SIZE]: '118Gi' }),
    nova.monitor('db'),
    database,
    address,
    ...disks,
    nova.workload('pod-db-1', 'db', { cpu: '1500m', memory: '4Gi' }, [database]),
    nova.workload('svc-db', 'db', { [ADDRESSES]: '1' }, [address]),
    ...disks.map((disk) => nova.workload(`pvc-${disk.metadata.name}`, 'db', { [STORAGE]: '50Gi' }, [disk])),
  ]);
  stopCollector = startGarbageCollector(sandbox);
  await sandbox.kubectl('delete -n tenant-nova --cascade=orphan pod/db-1 pvc/db-2');
  await store.create(database);
}

export async function play(stage) {
  stage.say(
    "Tenants are billed from Workloads. Kubernetes' real garbage collector runs here; Cozystack's controller does not.\n" +
      "Nova's pod and a volume were deleted with --cascade=orphan, and only the pod was made again.\n" +
      "Acme's bucket has a Workload at its old name too, so it is billed twice.",
  );
  await stage.run('kubectl cozy workloads list --check', { exit: 3 });

  stage.say('Without --yes you would tick the repairs to make. What is deleted is saved first.');
  await stage.run('kubectl cozy workloads adopt-orphans --prune --yes');

  stage.say('The pod owns its Workload again, so the two now go together.');
  await stage.run('kubectl delete -n tenant-nova pod/db-1');
  await eventually(
    'the Workload to be collected',
    async () => !(await stage.store.get('Workload tenant-nova/pod-db-1')),
  );
  await stage.run('kubectl cozy workloads list --check');
}

export function tearDown() {
  return stopCollector();
}
