// Whether a pod or VM can start on another node. Free capacity, pod affinity and topology spread are not looked at.
import { groupBy } from '../../base/collections.ts';
import { listAt, recordAt, stringAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { SCHEDULABLE_LABEL, VirtualMachineInstance } from '../../cozystack/kubevirt.ts';
import { isCordoned } from '../../kube/nodes.ts';
import { type KubeObject, labelOf } from '../../kube/objects.ts';
import { selectsNode } from '../../kube/selector.ts';
import { isReady } from '../status.ts';
import { claimsOf } from '../volume.ts';
import { type Obstacle, obstacle } from './obstacle.ts';
import { controllerOf, isDisplaced } from './pods.ts';
import type { DrainReading } from './reading.ts';

/** Says why a node will not do, or nothing if it will. */
type Demand = (node: KubeObject) => string | undefined;

function tolerates(toleration: unknown, taint: unknown): boolean {
  const fitsOrIsOpen = (field: string) =>
    !stringAt(toleration, field) || stringAt(toleration, field) === stringAt(taint, field);
  if (!fitsOrIsOpen('effect') || !fitsOrIsOpen('key')) return false;
  const operator = stringAt(toleration, 'operator') || 'Equal';
  return (
    operator === 'Exists' ||
    (operator === 'Equal' && (stringAt(toleration, 'value') ?? '') === (stringAt(taint, 'value') ?? ''))
  );
}

/** Kubernetes' own taints only mirror a node's conditions and its cordon, and lag behind them. */
function repels(taint: unknown): boolean {
  const effect = stringAt(taint, 'effect');
  return (
    (effect === 'NoSchedule' || effect === 'NoExecute') && !stringAt(taint, 'key')?.startsWith('node.kubernetes.io/')
  );
}

/** A VirtualMachineInstance has these fields where a Pod has them. */
function demandsOfSpec(workload: KubeObject): Demand[] {
  const selector = Object.entries(recordAt(workload, 'spec', 'nodeSelector') ?? {});
  const affinity = recordAt(
    workload,
    'spec',
    'affinity',
    'nodeAffinity',
    'requiredDuringSchedulingIgnoredDuringExecution',
  );
  const tolerations = listAt(workload, 'spec', 'tolerations');
  return [
    (node) => (isReady(node) ? undefined : 'not Ready'),
    (node) => (isCordoned(node) ? 'cordoned' : undefined),
    (node) => {
      const unmet = selector.find(([key, value]) => labelOf(node, key) !== value);
      return unmet && `its nodeSelector wants ${unmet[0]}=${String(unmet[1])}`;
    },
    (node) => (affinity && !selectsNode(affinity, node) ? 'outside its node affinity' : undefined),
    (node) => {
      const taint = listAt(node, 'spec', 'taints').find(
        (one) => repels(one) && !tolerations.some((toleration) => tolerates(toleration, one)),
      );
      return taint ? `it does not tolerate the taint ${stringAt(taint, 'key') ?? ''}` : undefined;
    },
  ];
}

function demandsOfVolumes(reading: DrainReading, workload: KubeObject): Promise<Demand[]> {
  return Promise.all(
    claimsOf(workload).map(async (name): Promise<Demand> => {
      const affinity = await reading.affinityOfClaim({ namespace: workload.metadata.namespace, name });
      return (node) => (affinity && !selectsNode(affinity, node) ? `volume ${name} cannot be reached` : undefined);
    }),
  );
}

const runsVms: Demand = (node) => (labelOf(node, SCHEDULABLE_LABEL) === 'true' ? undefined : 'KubeVirt starts no VMs');

/** Why a Pod or VirtualMachineInstance fits no node but `from`; undefined if it fits one. */
export async function whyNowhere(
  reading: DrainReading,
  workload: KubeObject,
  from: string,
): Promise<string | undefined> {
  const nodes = await reading.nodes();
  const here = nodes.find(({ metadata }) => metadata.name === from);
  const needsKubeVirt =
    workload.kind === VirtualMachineInstance.kind && here && labelOf(here, SCHEDULABLE_LABEL) !== undefined;
  const demands = [
    ...demandsOfSpec(workload),
    ...(needsKubeVirt ? [runsVms] : []),
    ...(await demandsOfVolumes(reading, workload)),
  ];
  const excluded: { name: string; why: string }[] = [];
  for (const node of nodes) {
    if (node === here) continue;
    const why = demands.map((demand) => demand(node)).find(Boolean);
    if (why === undefined) return undefined;
    excluded.push({ name: node.metadata.name, why });
  }
  const causes = [...groupBy(excluded, ({ why }) => why)].map(
    ([why, group]) =>
      `${someOf(
        group.map(({ name }) => name),
        3,
      )}: ${why}`,
  );
  return causes.join('; ') || 'there is none';
}

/** The pods that will stay Pending until the node is back. */
export async function judgePlacement(reading: DrainReading, node: string): Promise<Obstacle<'nowhere-to-go'>[]> {
  const pods = (await reading.podsOn(node)).filter((pod) => isDisplaced(pod) && controllerOf(pod));
  const answers = await Promise.all(
    pods.map(async (pod) => {
      const why = await whyNowhere(reading, pod, node);
      return why === undefined ? [] : [obstacle('warn', 'nowhere-to-go', pod, `fits no other node (${why})`)];
    }),
  );
  return answers.flat();
}
