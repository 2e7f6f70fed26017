// Which work excludes which. A job asks before its preview is shown, and again under its lock. Another job's lock counts
// as work, so of two that start at the same moment at least one sees the other.
import { once } from '../base/collections.ts';
import { listAt, parseJson, stringAt, valueAt } from '../base/json.ts';
import { kubectl } from '../kube/command-lines.ts';
import { ConfigMap, Lease, Node, Pod } from '../kube/kinds.ts';
import { idFor, idOf, type KubeObject, type Observed, phaseOf } from '../kube/objects.ts';
import { find, list, type Reader } from '../kube/reader.ts';
import { lockBlockers, type LockName } from '../operation/lock.ts';
import { type Finding, finding } from '../report/finding.ts';
import { readKubernetesUpgrades, readTalosUpgrades } from './node-upgrades.ts';
import {
  finishUpgrade,
  isDelegatedJobName,
  isInMaintenance,
  MIGRATION_HOOK,
  NODES_LOCK,
  readUpgradeUnderWay,
  ROLL_KEY,
  ROLL_STATE,
  UPGRADE_LOCK,
  UPGRADE_STATE,
} from './places.ts';

const EXCLUDED_BY = {
  'platform upgrade': ['nodeMaintenance', 'kubernetesUpgrade', 'talosUpgrade'],
  'node drain': ['platformUpgrade', 'migration', 'kubernetesUpgrade', 'talosUpgrade'],
  'upgrade apply': ['platformUpgrade', 'nodeMaintenance', 'talosUpgrade'],
  'migrate run': ['platformUpgrade'],
  undo: ['platformUpgrade'],
} as const;

/** @blocker under-way [A long job](writes.md#long-jobs) excludes this one. */
const underWay = (object: KubeObject | string | null, message: string, ...commands: string[]): Finding => ({
  ...finding('under-way', object, message),
  ...(commands.length > 0 && { commands: commands.map((args) => kubectl(args)) }),
});

export const FORGET_ROLL = `delete configmap ${ROLL_STATE.name} -n ${ROLL_STATE.namespace}`;

async function readLock(reader: Reader, lock: LockName): Promise<Finding[]> {
  const held = lockBlockers(lock, await find(reader, Lease, lock), reader.now());
  return held.map(({ object, message }) => underWay(object, message));
}

async function readPlatformUpgrade(reader: Reader): Promise<Finding[]> {
  const upgrade = await readUpgradeUnderWay(reader);
  if (!upgrade) return [];
  const { from, to, stage } = upgrade;
  const message = `the platform's upgrade from ${from} to ${to} is under way, at stage ${stage}; finish or abort it first`;
  return [underWay(idFor(ConfigMap, UPGRADE_STATE), message, finishUpgrade(upgrade))];
}

/** A roll counts while it runs, is paused or has stopped. One whose node was restored by hand has been given up. */
async function readNodeMaintenance(reader: Reader, nodes: readonly Observed[]): Promise<Finding[]> {
  const [state, locked] = await Promise.all([find(reader, ConfigMap, ROLL_STATE), readLock(reader, NODES_LOCK)]);
  const roll = parseJson(stringAt(state, 'data', ROLL_KEY) ?? '');
  const drained = nodes.filter(isInMaintenance).map(({ metadata }) => metadata.name);
  const out = stringAt(roll, 'turn', 'node');
  if (state && !valueAt(roll, 'finished') && (out === undefined || drained.includes(out))) {
    const progress = `${listAt(roll, 'done').length} of ${listAt(roll, 'nodes').length} nodes done${out ? ` and ${out} out` : ''}`;
    const message = `a node roll is under way, with ${progress}; run its line again to finish it, or give it up`;
    return [underWay(state, message, out ? `cozy node restore ${out}` : FORGET_ROLL)];
  }
  const notBack = (name: string) =>
    underWay(idFor(Node, { name }), 'it has been drained and not yet restored', `cozy node restore ${name}`);
  return drained.length ? drained.map(notBack) : locked;
}

/** An evicted migration fails in the middle of its script, and its log goes with the pod. */
async function readMigration(reader: Reader, node: string | undefined): Promise<Finding[]> {
  const isAtWork = (pod: Observed) =>
    !['Succeeded', 'Failed'].includes(phaseOf(pod) ?? '') &&
    pod.metadata.ownerReferences?.some(
      ({ kind, name }) => kind === 'Job' && (name === MIGRATION_HOOK || isDelegatedJobName(name)),
    );
  const [locked, pods] = await Promise.all([
    readLock(reader, UPGRADE_LOCK),
    reader.collect(Pod, { fields: { 'spec.nodeName': node ?? '' } }, (pod) => (isAtWork(pod) ? idOf(pod) : undefined)),
  ]);
  return [...locked, ...pods.map((pod) => underWay(pod, 'a migration runs in it; let that end first'))];
}

/** A blocker `under-way` for all that `job` must wait for. `node` is the one that a drain is to take, and `nodes` spares a list. */
export async function readWorkUnderWay(
  reader: Reader,
  job: keyof typeof EXCLUDED_BY,
  { node, nodes: listed }: { node?: string; nodes?: readonly Observed[] } = {},
): Promise<Finding[]> {
  const nodes = once(async () => listed ?? list(reader, Node));
  const others = (found: readonly Finding[]) =>
    found.map(({ object, message }) => underWay(object, `${message}; let that upgrade finish first`));
  const read = {
    platformUpgrade: () => readPlatformUpgrade(reader),
    migration: () => readMigration(reader, node),
    nodeMaintenance: async () => readNodeMaintenance(reader, await nodes()),
    kubernetesUpgrade: async () => others(await readKubernetesUpgrades(reader, await nodes())),
    talosUpgrade: async () => others(await readTalosUpgrades(reader)),
  };
  return (await Promise.all(EXCLUDED_BY[job].map((work) => read[work]()))).flat();
}
