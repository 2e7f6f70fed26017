// Storage pools, and the blank disks from which more can be made.
import { sortBy } from '../../base/collections.ts';
import { listAt, numberAt, recordAt, stringAt } from '../../base/json.ts';
import type { ExecOutput } from '../../kube/exec.ts';
import { askFor, type Linstor } from './controller.ts';
import { itemsOf, messageIn, severityOf } from './replies.ts';

export interface Pool {
  node: string;
  name: string;
  provider: string | null;
  freeKiB: number | null;
  totalKiB: number | null;
  problems: string[];
}

export interface Disk {
  node: string;
  device: string;
}

export function parsePools(output: ExecOutput): Pool[] {
  const pools = itemsOf(output, ['node_name', 'storage_pool_name'])
    .filter((item) => item.provider_kind !== 'DISKLESS')
    .map((item) => ({
      node: item.node_name,
      name: item.storage_pool_name,
      provider: stringAt(item, 'provider_kind') ?? null,
      freeKiB: numberAt(item, 'free_capacity') ?? null,
      totalKiB: numberAt(item, 'total_capacity') ?? null,
      problems: listAt(item, 'reports')
        .filter((report) => severityOf(report) !== 'fine')
        .map(messageIn),
    }));
  return sortBy(
    pools,
    ({ node }) => node,
    ({ name }) => name,
  );
}

export function readPools(linstor: Linstor): Promise<Pool[]> {
  return askFor(linstor, 'storage-pool', parsePools);
}

/** LINSTOR groups the disks by size, then by node. */
export function parseBlankDisks(output: ExecOutput): Disk[] {
  return itemsOf(output, []).flatMap((group) =>
    Object.keys(recordAt(group, 'nodes') ?? {}).flatMap((node) =>
      listAt(group, 'nodes', node)
        .flatMap((disk) => stringAt(disk, 'device') ?? [])
        .map((device) => ({ node, device })),
    ),
  );
}

export function readBlankDisks(linstor: Linstor): Promise<Disk[]> {
  return askFor(linstor, 'physical-storage', parseBlankDisks);
}
