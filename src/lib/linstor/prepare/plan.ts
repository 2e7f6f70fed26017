// What `prepare` would do. Only list commands are run for it.
import { groupBy, indexBy } from '../../base/collections.ts';
import { count, someOf } from '../../base/words.ts';
import { Node, StorageClass } from '../../kube/kinds.ts';
import { idFor } from '../../kube/objects.ts';
import { list } from '../../kube/reader.ts';
import type { Stage } from '../../operation/change.ts';
import { type Decision, joinDecisions } from '../../operation/plan.ts';
import { finding, type Finding } from '../../report/finding.ts';
import { askFor, type Linstor } from '../controller.ts';
import { type Disk, isLost, readBlankDisks, readPools, type StoragePool } from '../pools.ts';
import { decideClasses, decideMetalLb } from './objects.ts';
import { kindOf, parseNodesLacking, type Provider } from './providers.ts';

const DEFAULT_REPLICAS = 3;

export interface PrepareRequest {
  disks: readonly Disk[];
  pool: string;
  provider: Provider;
  wipe: boolean;
  replicas?: number;
  metalLbAddresses?: readonly string[];
}

export interface PoolResult extends Disk {
  result: 'exists' | 'planned' | 'created' | 'failed';
  error: string | null;
}

export interface PreparePlan extends Required<Decision> {
  request: PrepareRequest;
  pools: PoolResult[];
  replicas: number;
}

export function nodeId(name: string): string {
  return idFor(Node, { name });
}

/** By node. LINSTOR's names ignore case, and it would find the clash only after overwriting the disk. */
export function poolsNamed(name: string, pools: readonly StoragePool[]): Map<string, StoragePool> {
  return indexBy(
    pools.filter((pool) => pool.name.toLowerCase() === name.toLowerCase()),
    ({ node }) => node,
  );
}

export function toCreate({ pools }: Pick<PreparePlan, 'pools'>): PoolResult[] {
  return pools.filter(({ result }) => result === 'planned');
}

/**
 * @blocker pool-lost The node has the pool, but its storage is gone.
 * @warning too-few-nodes `--replicas` cannot be met.
 */
export function planPools({ disks, pool, provider, replicas: asked }: PrepareRequest, all: readonly StoragePool[]) {
  const existing = poolsNamed(pool, all);
  const pools = disks.map((disk): PoolResult => {
    return { ...disk, result: existing.has(disk.node) ? 'exists' : 'planned', error: null };
  });
  const warnings: Finding[] = disks.flatMap(({ node }) => {
    const actual = existing.get(node)?.provider?.replace('_', '').toLowerCase() ?? provider;
    const message = `pool ${pool} is left as it is: its provider is ${actual}, not ${provider}`;
    return actual === provider ? [] : [finding('differs', nodeId(node), message)];
  });
  const blockers = disks.flatMap(({ node }) => {
    const found = existing.get(node);
    const message = `pool ${pool} is lost: LINSTOR lists it, but its storage is gone`;
    return found && isLost(found) ? [finding('pool-lost', nodeId(node), message)] : [];
  });
  const holders = [...existing.values()].filter((one) => !isLost(one)).length + toCreate({ pools }).length;
  const replicas = asked ?? Math.min(DEFAULT_REPLICAS, holders);
  if (replicas > holders) {
    const message = `${replicas} replicas cannot be placed on the ${count(holders, 'node')} with pool ${pool}`;
    warnings.push(finding('too-few-nodes', 'StorageClass replicated', message));
  }
  return { pools, replicas, warnings, blockers };
}

/**
 * @blocker disk-not-blank LINSTOR does not list the path as a whole, unused disk over 1 GiB, and there is no `--wipe`.
 */
export function disksNotBlank(wanted: readonly Disk[], blank: readonly Disk[]): Finding[] {
  const byNode = groupBy(blank, ({ node }) => node);
  return wanted.flatMap(({ node, device }) => {
    const devices = (byNode.get(node) ?? []).map((disk) => disk.device);
    if (devices.includes(device)) return [];
    const others = devices.length ? `blank there: ${someOf(devices)}` : 'the node has none';
    return [finding('disk-not-blank', nodeId(node), `${device} is not a blank disk (${others})`)];
  });
}

/** @blocker unsupported-provider The node lacks that kernel module or its tools. */
async function readDiskBlockers(
  linstor: Linstor,
  { provider, wipe }: PrepareRequest,
  disks: readonly Disk[],
): Promise<Finding[]> {
  if (!disks.length) return [];
  const lacking = await askFor(linstor, 'node', (output) => parseNodesLacking(provider, output));
  const unsupported = disks.flatMap(({ node }) => {
    const reasons = lacking.get(node);
    const message = `it cannot make a ${kindOf(provider)} pool${reasons?.length ? `: ${reasons.join('; ')}` : ''}`;
    return reasons ? [finding('unsupported-provider', nodeId(node), message)] : [];
  });
  return [...unsupported, ...(wipe ? [] : disksNotBlank(disks, await readBlankDisks(linstor)))];
}

export async function readPlan(linstor: Linstor, request: PrepareRequest): Promise<PreparePlan> {
  const { reader } = linstor;
  const { pool, metalLbAddresses } = request;
  const { pools, replicas, ...ofPools } = planPools(request, await readPools(linstor));
  const blockers = await readDiskBlockers(linstor, request, toCreate({ pools }));
  const classes = decideClasses(await list(reader, StorageClass), { pool, replicas });
  const metalLb = metalLbAddresses ? await decideMetalLb(reader, metalLbAddresses) : {};
  return { request, pools, replicas, ...joinDecisions([ofPools, { blockers }, classes, metalLb]) };
}

export function hasWork(plan: PreparePlan): boolean {
  return toCreate(plan).length + plan.changes.length > 0;
}

export const POOLS: Stage = { name: 'pools', title: 'the pools', undo: 'irreversible' };
/** Volumes and addresses come to depend on them. */
export const OBJECTS: Stage = { name: 'objects', title: 'the classes and addresses', undo: 'irreversible' };

export function poolAction({ pool, provider }: PrepareRequest, { node, device }: Disk): string {
  return `overwrite ${device} on ${node} with ${provider} pool ${pool}`;
}
