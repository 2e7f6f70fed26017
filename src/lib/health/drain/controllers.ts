// What brings an evicted pod back, and how well the rest of its app covers for it meanwhile.
import { groupBy } from '../../base/collections.ts';
import { listAt, numberAt, stringAt } from '../../base/json.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { Deployment, Job, ReplicaSet, StatefulSet } from '../../kube/kinds.ts';
import {
  annotationOf,
  groupKindOf,
  idFor,
  idOf,
  isDeleting,
  type KubeObject,
  type Observed,
  type TypeMeta,
} from '../../kube/objects.ts';
import { type CheckFinding, warn } from '../checks/check.ts';
import { target } from '../checks/kubectl.ts';
import { isFinished, isReady } from '../status.ts';
import { controllerOf, type ControllerRef, INDEX_FAILURES, isDisplaced, isMirror, nodeOf, workloadOf } from './pods.ts';
import type { DrainReading } from './reading.ts';

const DEFAULT_BACKOFF_LIMIT = 6;
const WORKLOADS = [Deployment, ReplicaSet, StatefulSet].map(groupKindOf);

/** One of Kubernetes' own, with `spec.replicas`. Any other is an operator's object, which a role may not let us read. */
export function isBuiltInWorkload(type: TypeMeta): boolean {
  return WORKLOADS.includes(groupKindOf(type));
}

/** Its pods among those of its namespace, less those that have ended or are going. */
export function replicasOf<P extends KubeObject>({ kind, name }: ControllerRef, pods: readonly P[]): P[] {
  return pods.filter((pod) => {
    const owner = controllerOf(pod);
    if (!owner?.name.startsWith(name) || isFinished(pod) || isDeleting(pod)) return false;
    const workload = workloadOf(pod);
    return workload && [owner, workload].some((one) => one.name === name && one.kind === kind);
  });
}

export function groupByWorkload<P extends KubeObject>(
  pods: readonly P[],
): { workload: ControllerRef; pods: [P, ...P[]] }[] {
  const groups = groupBy(pods, (pod) => {
    const workload = workloadOf(pod);
    return workload && idFor(workload, workload);
  });
  return [...groups.values()].flatMap(([first, ...others]) => {
    const workload = first && workloadOf(first);
    return workload ? { workload, pods: [first, ...others] as [P, ...P[]] } : [];
  });
}

export function judgeBarePods(pods: readonly KubeObject[]): CheckFinding<'no-controller'>[] {
  return pods
    .filter((pod) => !isFinished(pod) && !isMirror(pod) && !controllerOf(pod))
    .map((pod) =>
      warn('no-controller', pod, 'has no controller, so nothing brings it back', {
        command: kubectl(`get ${target(pod)} -o yaml`),
      }),
    );
}

/** Whether the eviction of `pod`, as one of `evicted` pods of its Job, ends that Job or its index. */
function failsItsJob(job: KubeObject, pod: KubeObject, evicted: number): boolean {
  const onEviction = listAt(job, 'spec', 'podFailurePolicy', 'rules').find((rule) =>
    listAt(rule, 'onPodConditions').some(
      (pattern) =>
        stringAt(pattern, 'type') === 'DisruptionTarget' && (stringAt(pattern, 'status') ?? 'True') === 'True',
    ),
  );
  const action = stringAt(onEviction, 'action') ?? 'Count';
  if (action !== 'Count') return action !== 'Ignore';
  const perIndex = numberAt(job, 'spec', 'backoffLimitPerIndex') ?? Infinity;
  const limit = numberAt(job, 'spec', 'backoffLimit') ?? DEFAULT_BACKOFF_LIMIT;
  return (
    Number(annotationOf(pod, INDEX_FAILURES) ?? 0) >= perIndex ||
    (numberAt(job, 'status', 'failed') ?? 0) + evicted > limit
  );
}

async function judgeJobs(reading: DrainReading, pods: readonly Observed[]): Promise<CheckFinding<'last-try'>[]> {
  const active = pods.filter((pod) => controllerOf(pod)?.kind === Job.kind && !isFinished(pod) && !isDeleting(pod));
  const answers = [...groupBy(active, (pod) => controllerOf(pod)?.uid).values()].flatMap((group) =>
    group.map(async (pod) => {
      const job = await reading.find(Job, { namespace: pod.metadata.namespace, name: controllerOf(pod)?.name ?? '' });
      if (!job || !failsItsJob(job, pod, group.length)) return [];
      const message = `Job ${job.metadata.name} has no try left, so the eviction makes it fail`;
      return [warn('last-try', pod, message, { related: [idOf(job)] })];
    }),
  );
  return (await Promise.all(answers)).flat();
}

/** Its pods on the node, which the drain evicts, are `here`. */
async function judgeWorkload(
  reading: DrainReading,
  workload: ControllerRef,
  here: readonly [Observed, ...Observed[]],
): Promise<CheckFinding<'degraded' | 'concentrated'>[]> {
  const object = isBuiltInWorkload(workload) ? await reading.find(workload, workload) : undefined;
  if (isBuiltInWorkload(workload) && (!object || isDeleting(object))) return [];
  const replicas = await reading.replicasOf(workload);
  const wanted = object ? (numberAt(object, 'spec', 'replicas') ?? 1) : replicas.length;
  // The pods and their controller are not listed at the same moment, so it is short only if both say so.
  const ready = Math.max(replicas.filter(isReady).length, numberAt(object, 'status', 'readyReplicas') ?? 0);
  const serving = here.filter(isReady);
  const [name, related] = [`${workload.kind} ${workload.name}`, [idFor(workload, workload)]];
  if (ready < wanted && wanted > 1) {
    const message = `${name} has only ${ready} of ${wanted} pods Ready, and ${ready - serving.length} without this node`;
    return here.map((pod) => warn('degraded', pod, message, { related }));
  }
  const budgetsOf = await reading.budgets();
  const isGuarded = here.some((pod) => budgetsOf(pod).length);
  if (isGuarded || serving.length < 2 || serving.length <= ready / 2) return [];
  const message = `${name} has ${serving.length} of its ${ready} Ready pods on ${nodeOf(here[0]) ?? ''}, and no budget`;
  return serving.map((pod) => warn('concentrated', pod, message, { related }));
}

export async function judgeControllers(reading: DrainReading, node: string) {
  const pods = await reading.podsOn(node);
  const groups = groupByWorkload(pods.filter(isDisplaced));
  const [jobs, workloads] = await Promise.all([
    judgeJobs(reading, pods),
    Promise.all(groups.map((group) => judgeWorkload(reading, group.workload, group.pods))),
  ]);
  return [...jobs, ...workloads.flat()];
}
