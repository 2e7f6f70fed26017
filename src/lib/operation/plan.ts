import type { Observed } from '../kube/objects.ts';
import { type Reader, reread } from '../kube/reader.ts';
import type { Change } from './change.ts';
import type { Finding } from '../report/finding.ts';

/** What a pure rule says about what it was shown. */
export interface Decision {
  /** Made in this order, each only after the one before has succeeded. */
  changes?: readonly Change[];
  warnings?: readonly Finding[];
  /** Reasons to write nothing. */
  blockers?: readonly Finding[];
}

/** Changes that belong together. Tasks do not depend on each other, so they run side by side. */
export interface Task {
  changes: readonly Change[];
  /** After a conflict: reads again and decides what is still to do. `replyLost`: its last write went unanswered. */
  replan: (reader: Reader, replyLost: boolean) => Promise<Decision>;
}

export interface Plan {
  tasks: Task[];
  warnings: Finding[];
  blockers: Finding[];
}

export function planOf(decision: Decision, replan: Task['replan']): Plan {
  const { changes = [], warnings = [], blockers = [] } = decision;
  return { tasks: changes.length ? [{ changes, replan }] : [], warnings: [...warnings], blockers: [...blockers] };
}

export function joinDecisions(decisions: readonly Decision[]): Required<Decision> {
  return {
    changes: decisions.flatMap(({ changes = [] }) => changes),
    warnings: decisions.flatMap(({ warnings = [] }) => warnings),
    blockers: decisions.flatMap(({ blockers = [] }) => blockers),
  };
}

export function joinPlans(plans: readonly Plan[]): Plan {
  return {
    tasks: plans.flatMap(({ tasks }) => tasks),
    warnings: plans.flatMap(({ warnings }) => warnings),
    blockers: plans.flatMap(({ blockers }) => blockers),
  };
}

/**
 * Plans each object alone. After a conflict the same rule sees the object as it then is, so the rule must hold every
 * condition, the list's own selector included. An object that has vanished is passed over.
 */
export function planEach(objects: readonly Observed[], rule: (object: Observed) => Decision): Plan {
  return joinPlans(objects.map((object) => planAlone(object, rule)));
}

/** One object's share of `planEach`. */
export function planAlone(object: Observed, rule: (object: Observed) => Decision): Plan {
  return planOf(rule(object), async (reader) => {
    const current = await reread(reader, object);
    return current ? rule(current) : {};
  });
}

export function changesOf({ tasks }: { tasks: readonly Task[] }): Change[] {
  return tasks.flatMap(({ changes }) => changes);
}
