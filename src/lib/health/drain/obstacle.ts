import type { KubeObject } from '../../kube/objects.ts';

/** What a drain runs into. Damage, or a drain that cannot end, fails; what ends when the node is back warns. */
export interface Obstacle<Reason extends string = string> {
  verdict: 'fail' | 'warn';
  reason: Reason;
  /** A Pod or a VirtualMachineInstance. */
  object: KubeObject;
  message: string;
  /** The PodDisruptionBudgets that it comes from. */
  budgets: readonly KubeObject[];
}

export function obstacle<Reason extends string>(
  verdict: Obstacle['verdict'],
  reason: Reason,
  object: KubeObject,
  message: string,
  budgets: readonly KubeObject[] = [],
): Obstacle<Reason> {
  return { verdict, reason, object, message, budgets };
}
