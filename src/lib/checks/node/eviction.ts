// What a drain and the Eviction API would do with a pod.
import { numberAt, stringAt } from '../../base/json.ts';
import { annotationOf, isDeleting, type KubeObject, type OwnerReference, phaseOf } from '../../kube/objects.ts';
import { selects } from '../../kube/selector.ts';
import { isFinished, isReady } from '../../health/status.ts';

export interface Refusal {
  reason: 'several-budgets' | 'blocked';
  message: string;
  budgets: readonly KubeObject[];
}

export function isMirror(pod: KubeObject): boolean {
  return annotationOf(pod, 'kubernetes.io/config.mirror') !== undefined;
}

export function controllerOf(pod: KubeObject): OwnerReference | undefined {
  return pod.metadata.ownerReferences?.find(({ controller }) => controller);
}

/** A drain leaves these where they are. */
export function staysOnNode(pod: KubeObject): boolean {
  return isMirror(pod) || controllerOf(pod)?.kind === 'DaemonSet';
}

function whyHeld(pod: KubeObject, budget: KubeObject): string | undefined {
  const status = (field: string) => numberAt(budget, 'status', field) ?? 0;
  const [healthy, needed] = [status('currentHealthy'), status('desiredHealthy')];
  const letsUnreadyGo =
    stringAt(budget, 'spec', 'unhealthyPodEvictionPolicy') === 'AlwaysAllow' || (healthy >= needed && needed > 0);
  if (!isReady(pod) && letsUnreadyGo) return undefined;
  const { name, generation = 0 } = budget.metadata;
  if (status('observedGeneration') < generation) return `budget ${name} has a change that is not processed yet`;
  if (status('disruptionsAllowed') >= 1) return undefined;
  return `budget ${name} allows no disruption, with ${healthy} healthy and ${needed} needed`;
}

/** Why the API server would not evict `pod`, given the budgets of its namespace; undefined if it would. */
export function refusalToEvict(pod: KubeObject, budgetsOfNamespace: readonly KubeObject[]): Refusal | undefined {
  if (phaseOf(pod) === 'Pending' || isFinished(pod) || isDeleting(pod)) return undefined;
  const budgets = budgetsOfNamespace.filter((budget) => selects(budget, pod));
  if (budgets.length > 1) {
    const message = `${budgets.length} budgets cover it, and the API evicts no pod that has more than one`;
    return { reason: 'several-budgets', message, budgets };
  }
  const message = budgets[0] && whyHeld(pod, budgets[0]);
  return message ? { reason: 'blocked', message, budgets } : undefined;
}
