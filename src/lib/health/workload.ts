// The one judgement of what runs pods: Deployments, StatefulSets, DaemonSets, Jobs and virtual machines.
import { numberAt, stringAt, valueAt } from '../base/json.ts';
import { hasEnded } from '../cozystack/hook.ts';
import { annotationOf, isTrue, type KubeObject } from '../kube/objects.ts';

export interface Replicas {
  ready: number;
  wanted: number;
}

/** Of a Deployment, StatefulSet or DaemonSet. */
function replicasOf(workload: KubeObject): Replicas {
  const status = (field: string) => numberAt(workload, 'status', field) ?? 0;
  if (workload.kind === 'DaemonSet') return { ready: status('numberReady'), wanted: status('desiredNumberScheduled') };
  return { ready: status('readyReplicas'), wanted: numberAt(workload, 'spec', 'replicas') ?? 1 };
}

/** Undefined if it has as many ready pods as it wants. */
export function whyShortOfPods(workload: KubeObject): string | undefined {
  const { ready, wanted } = replicasOf(workload);
  return ready < wanted ? `has ${ready} of ${wanted} pods ready` : undefined;
}

export type JobState = 'complete' | 'failed' | 'suspended' | 'unfinished';

export function jobStateOf(job: KubeObject): JobState {
  if (hasEnded(job)) return isTrue(job, 'Failed') ? 'failed' : 'complete';
  return valueAt(job, 'spec', 'suspend') === true ? 'suspended' : 'unfinished';
}

export function isHelmHook(object: KubeObject): boolean {
  return annotationOf(object, 'helm.sh/hook') !== undefined;
}

/** Undefined for a VirtualMachine that is ready, or that somebody has stopped or paused. */
export function whyVmIsDown(vm: KubeObject): string | undefined {
  const status = stringAt(vm, 'status', 'printableStatus');
  if (valueAt(vm, 'status', 'ready') === true || status === 'Stopped' || status === 'Paused') return undefined;
  return status ? `is not ready (${status})` : 'is not ready';
}
