import { groupBy } from '../../base/collections.ts';
import { stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { PersistentVolumeClaim } from '../../kube/kinds.ts';
import { idOf } from '../../kube/objects.ts';
import { linstorIn } from '../../features/linstor/controller.ts';
import { readReplicas, type Replica } from '../../features/linstor/replicas.ts';
import { fail, judged, warn } from '../check.ts';
import { findController, WITHOUT_LINSTOR } from '../linstor-controller.ts';
import type { NodeCheck } from './context.ts';

/** `others` are the disks of the same resource on other nodes. */
function judge(disk: Replica, others: readonly Replica[], object: string) {
  if (!others.length) return warn('unreplicated', object, 'has its only disk on this node');
  const isLastOfAVolume = disk.diskStates.some(
    (state, volume) => state === 'UpToDate' && !others.some(({ diskStates }) => diskStates[volume] === 'UpToDate'),
  );
  if (!isLastOfAVolume) return undefined;
  const elsewhere = others.map(({ node, diskStates }) => `${diskStates.join('/') || 'no disk state'} on ${node}`);
  return fail('last-replica', object, `is UpToDate only on this node (${elsewhere.join(', ')})`, {
    kubectl: 'cozy linstor wait-ready --synced',
  });
}

export const replicas: NodeCheck = {
  id: 'replicas',
  async run({ cluster, reader, name }) {
    if (!(await findController(reader))) return WITHOUT_LINSTOR;
    const [all, claims] = await Promise.all([
      readReplicas(linstorIn(cluster)),
      cluster.reader.collect(
        PersistentVolumeClaim,
        {},
        (claim) => [stringAt(claim, 'spec', 'volumeName'), idOf(claim)] as const,
      ),
    ]);
    const claimOf = new Map(claims);
    const disks = all.filter(({ diskless }) => !diskless);
    const here = disks.filter(({ node }) => node === name);
    const elsewhere = groupBy(
      disks.filter(({ node }) => node !== name),
      ({ resource }) => resource,
    );
    return judged(
      here.map((disk) =>
        judge(disk, elsewhere.get(disk.resource) ?? [], claimOf.get(disk.resource) ?? `Resource ${disk.resource}`),
      ),
      `${count(here.length, 'replica')} here, none the last good one`,
      {
        'last-replica': 'Its workload would stop with this node. Wait until another replica is UpToDate.',
        unreplicated: 'Local storage is away for the reboot, and its pods cannot start elsewhere. Tell their owners.',
      },
    );
  },
};
