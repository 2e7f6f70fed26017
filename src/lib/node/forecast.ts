// What a drain would do to a node as it is today.
import { attempt } from '../base/errors.ts';
import { isLauncher, isMigratable } from '../cozystack/kubevirt.ts';
import {
  controllerOf,
  hasEmptyDir,
  isHotplugPod,
  launchersOf,
  staysOnNode,
  withoutPodsOf,
} from '../health/drain/pods.ts';
import { judgeStrategy, needsMigrationFirst } from '../health/drain/vms.ts';
import { isFinished } from '../health/status.ts';
import { isCordoned } from '../kube/nodes.ts';
import { idOf, isDeleting, type KubeObject, type Observed } from '../kube/objects.ts';
import type { Writer } from '../kube/writer.ts';
import type { Change } from '../operation/change.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { NodeReading } from './checks/context.ts';
import { barePods, budgets, controllers, placement, vms } from './checks/drain.ts';
import { hasJudged } from './checks/index.ts';
import { cordon } from './cordon.ts';
import { readAttached } from './evictions.ts';
import type { Gate } from './gate.ts';
import { maintenanceOf } from './maintenance.ts';
import { isUnmigratable, migrate, readMigrations } from './vm-migrations.ts';

export interface Forecast {
  /** One finding for each pod and VM that has to leave: the gate's gravest on it, or else `migrates`, `restarts` or `evicted`. */
  displaced: Finding[];
  /** The names of the pods that have such a volume. */
  losesEmptyDir: string[];
  changes: Change[];
  /** The pods that may be evicted right away. */
  evictable: Observed[];
  /** The ids of the launchers whose VMs are known to be unable to migrate. */
  unmigratable: ReadonlySet<string>;
  /** Nothing is left to write, move, evict or detach. */
  isDrained: boolean;
}

/** The reasons of the warnings that say what becomes of a pod or VM, gravest first. */
const OUTCOMES = ['no-controller', 'last-try', 'shutdown', 'nowhere-to-go', 'switchover', 'starting'];

const OF_SINGLE_OBJECTS = [budgets, barePods, vms, placement, controllers].map(({ id }) => id);

/** @blocker no-controller A pod would be gone for good, and there is no `--force`. */
function displacedAmong(
  gate: Gate,
  pods: readonly KubeObject[],
  instances: readonly KubeObject[],
  strategy?: string,
): Finding[] {
  const findings = gate.checks.filter(({ id }) => OF_SINGLE_OBJECTS.includes(id)).flatMap((check) => check.findings);
  const gravestOn = (object: KubeObject) => {
    const own = findings.filter((one) => one.object === idOf(object));
    const outcomes = OUTCOMES.flatMap((reason) => own.filter((one) => one.reason === reason));
    return own.find(({ verdict }) => verdict === 'fail') ?? outcomes[0];
  };
  const ofVm = (vm: KubeObject): Finding => {
    const byStrategy = judgeStrategy(vm, strategy);
    if (byStrategy && byStrategy.reason !== 'external') return byStrategy;
    return isMigratable(vm) ? finding('migrates', vm, 'migrates live') : finding('shutdown', vm, 'shuts down');
  };
  const ofPod = (pod: KubeObject): Finding => {
    if (!controllerOf(pod)) return finding('no-controller', pod, 'is gone for good');
    return hasJudged(gate, placement)
      ? finding('restarts', pod, 'restarts elsewhere')
      : finding('evicted', pod, 'is evicted');
  };
  return [...instances.map((vm) => gravestOn(vm) ?? ofVm(vm)), ...pods.map((pod) => gravestOn(pod) ?? ofPod(pod))];
}

async function readForecast(reading: NodeReading, name: string, gate: Gate): Promise<Forecast> {
  const [node, onNode, instances, strategy] = await Promise.all([
    reading.node(name),
    reading.podsOn(name),
    reading.instancesOn(name),
    reading.clusterStrategy(),
  ]);
  const pods = onNode.filter((pod) => !staysOnNode(pod));
  const workers = instances.filter((instance) => needsMigrationFirst(instance, strategy));
  const migrationsOf = await readMigrations(
    reading.reader,
    workers.map(({ metadata }) => metadata),
  );
  const migrations = workers.filter(isMigratable).flatMap((worker) => {
    const earlier = migrationsOf(worker.metadata);
    return earlier.every(isFinished) ? migrate(worker, earlier) : [];
  });
  const note = maintenanceOf(node);
  const isEmptied = note !== undefined && isCordoned(node) && !pods.length && !workers.length;
  const isDrained = isEmptied && !(await readAttached(reading.reader, reading, name, note.volumes ?? [])).length;
  // A VM stands for its own pod, and for those that attach its disks.
  const shown = withoutPodsOf(new Set(instances.map(idOf)), pods).filter(
    (pod) => !isLauncher(pod) && !isHotplugPod(pod) && !isFinished(pod) && !isDeleting(pod),
  );
  return {
    displaced: displacedAmong(gate, shown, instances, strategy),
    losesEmptyDir: shown.filter(hasEmptyDir).map(({ metadata }) => metadata.name),
    changes: isDrained ? [] : [...(await cordon(reading, node)), ...migrations],
    evictable: withoutPodsOf(new Set(workers.map(idOf)), pods).filter((pod) => !isHotplugPod(pod)),
    unmigratable: new Set(instances.filter(isUnmigratable).flatMap((vm) => launchersOf(vm, pods).map(idOf))),
    isDrained,
  };
}

/** Undefined if a read fails that the gate has found failing too: it then says so itself. */
export async function forecastFor(reading: NodeReading, name: string, gate: Gate): Promise<Forecast | undefined> {
  const forecast = await attempt(readForecast(reading, name, gate));
  if (forecast.ok) return forecast.value;
  if (gate.verdict === 'unknown') return undefined;
  throw forecast.error;
}

/** With the server's dry run. "Try again" is no refusal. */
export async function tryEvictions(writer: Writer, forecast: Forecast | undefined): Promise<Finding[]> {
  if (!forecast) return [];
  const refusals = forecast.evictable.map(async (pod) => {
    const answer = await writer.evict(pod, { dryRun: true });
    if (answer.result === 'accepted' || answer.why.includes('does not support dry run')) return [];
    const isFinal =
      answer.result === 'refused' || (answer.result === 'not-migratable' && forecast.unmigratable.has(idOf(pod)));
    return isFinal ? [finding('denied', pod, `it cannot be evicted: ${answer.why}`)] : [];
  });
  return (await Promise.all(refusals)).flat();
}
