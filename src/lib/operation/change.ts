import type { JsonObject } from '../base/json.ts';
import { effectivePatch } from '../kube/merge-patch.ts';
import { hasLabels, type KubeObject, type Observed } from '../kube/objects.ts';

export const BOOKKEEPING_LABEL = 'kubectl-cozy/bookkeeping';

/** Marks the objects that the plugin keeps for itself. */
export const BOOKKEEPING = { [BOOKKEEPING_LABEL]: 'true' } as const;

export function isBookkeeping(object: KubeObject): boolean {
  return hasLabels(object, BOOKKEEPING);
}

/** What `undo` does with a change: takes it back, leaves it in place, or refuses. */
export const REVERSIBILITIES = ['reversible', 'kept', 'irreversible'] as const;
export type Reversibility = (typeof REVERSIBILITIES)[number];

/** One write, as plain data. */
export type Change = {
  /** Shown beside it in the plan. */
  reason: string;
  /** JSON Pointers under which values differ each time it is planned, like a request's time. Approval ignores them. */
  uncounted?: readonly string[];
} & (
  | {
      action: 'create';
      object: KubeObject;
      /** The UID of the deleted object that it brings back. */ replaces?: string;
    }
  | { action: 'update'; object: Observed; patch: JsonObject; subresource?: 'status' }
  | { action: 'delete'; object: Observed }
);

/** A part of the work that is backed up, recorded and undone as one. */
export interface Stage {
  /** Names its backups, and it in the record. */
  name: string;
  /** For the operator: `migration 51 (monitoring-volume-labels)`. */
  title: string;
  /** The bare name in that title, if it has one: `monitoring-volume-labels`. */
  subject?: string;
  undo: Reversibility;
  /** It is maintenance, after which the cluster is as before. That `undo` cannot take it back is then not worth saying. */
  passing?: boolean;
  /** Which of its updates and deletes save their object first. All, unless given. */
  backsUp?: (change: Change) => boolean;
  /** It cannot be planned yet and the preview says so. Consent covers whatever it comes to. */
  announced?: boolean;
  /** A task that fails or is denied stops no other, and `apply` returns it instead of throwing. */
  keepGoing?: boolean;
}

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

export function notCounting(pointers: readonly string[], changes: readonly Change[]): Change[] {
  return changes.map((change) => ({ ...change, uncounted: pointers }));
}

/** Stands for the UID and version of an object that an earlier change of the plan creates. */
export const PLANNED = 'planned';

/** Undefined for an object that does not exist yet. */
export function uidOf(change: Change): string | undefined {
  return change.action === 'create' || change.object.metadata.uid === PLANNED ? undefined : change.object.metadata.uid;
}
