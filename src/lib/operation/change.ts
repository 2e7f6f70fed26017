import type { JsonObject } from '../base/json.ts';
import { idOf, type KubeObject, type Observed } from '../kube/objects.ts';
import { effectivePatch } from '../kube/merge-patch.ts';

/** Marks the objects that the plugin keeps for itself. */
export const BOOKKEEPING = { 'kubectl-cozy/bookkeeping': 'true' } as const;

/** One write, as plain data. `reason` is shown beside it in the plan. */
export type Change =
  | { action: 'create'; object: KubeObject; reason: string }
  | { action: 'update'; object: Observed; patch: JsonObject; subresource?: 'status'; reason: string }
  | { action: 'delete'; object: Observed; reason: string };

// The builders return lists, so that "nothing to change" needs no special case in a plan.

export function create(object: KubeObject, reason: string): Change[] {
  return [{ action: 'create', object, reason }];
}

/** A merge patch, less what the object already has. A patch that would change nothing is no change. */
export function update(object: Observed, wanted: JsonObject, reason: string, subresource?: 'status'): Change[] {
  const patch = effectivePatch(object, wanted);
  return patch ? [{ action: 'update', object, patch, subresource, reason }] : [];
}

export function remove(object: Observed, reason: string): Change[] {
  return [{ action: 'delete', object, reason }];
}

/** A change as JSON output has it. */
export interface ChangeRecord {
  action: Change['action'];
  object: string;
  apiVersion: string;
}

export function recordOf({ action, object }: Change): ChangeRecord {
  return { action, object: idOf(object), apiVersion: object.apiVersion };
}
