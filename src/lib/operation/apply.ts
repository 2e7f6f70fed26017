// Carries tasks out. Every guard that a write has is here, so that no feature can forget one.
import { explain, Failure, Interrupted, withAdvice } from '../base/errors.ts';
import { recordAt } from '../base/json.ts';
import { sleep } from '../base/signals.ts';
import { ApiError } from '../kube/api-error.ts';
import type { Cluster } from '../kube/cluster.ts';
import { idOf, type Observed } from '../kube/objects.ts';
import type { Change } from './change.ts';
import { describeFinding, type Finding } from '../report/finding.ts';
import { effectivePatch } from '../kube/merge-patch.ts';
import type { Task } from './plan.ts';

const MOST_CONFLICTS = 5;
const CONFLICT_PAUSE_MS = 50;

export interface TaskResult<T extends Task = Task> {
  task: T;
  /** `not-run`: an earlier failure or an interrupt came first. */
  state: 'done' | 'failed' | 'not-run';
  /** What was really written. After a conflict this can differ from the plan, or be nothing. */
  applied: Change[];
  /** From planning again after a conflict. */
  warnings: Finding[];
  error?: Failure;
}

export interface ApplyOptions {
  /** Start the remaining tasks even after one has failed. */
  keepGoing?: boolean;
  onProgress?: (counts: { done: number; total: number }) => void;
}

/** Where a run of changes stopped because its object was no longer as planned. */
interface Conflict {
  change: Change;
  error: Failure;
  /** The write may be what changed the object. */
  replyLost: boolean;
}

async function write(
  { writer }: Cluster,
  change: Change,
  latest: Map<string, Observed>,
): Promise<Conflict | undefined> {
  if (change.action === 'create') {
    await writer.create(change.object);
    return undefined;
  }
  // A later change to the same object is guarded by the version that the one before it made.
  const object = latest.get(change.object.metadata.uid) ?? change.object;
  if (change.action === 'delete') {
    await writer.delete(object);
    return undefined;
  }
  const written = await writer.patch(object, change.patch, change.subresource);
  latest.set(written.metadata.uid, written);
  // Pins, owners and finalizers are metadata, and an admission webhook can undo them within the very write.
  const undone = effectivePatch(written.metadata, recordAt(change.patch, 'metadata') ?? {});
  const lost = ['labels', 'annotations', 'finalizers'].filter((field) => {
    const wanted = undone?.[field];
    return wanted !== undefined && !(Array.isArray(wanted) && wanted.length === 0 && !written.metadata.finalizers);
  });
  if (!lost.length) return undefined;
  // It may only have added to them, and then the write has done its job: planning again tells.
  return { change, error: new Failure(`the server did not keep the ${lost.join(' and ')} written`), replyLost: true };
}

async function writeInOrder(
  cluster: Cluster,
  changes: readonly Change[],
  applied: Change[],
): Promise<Conflict | undefined> {
  const latest = new Map<string, Observed>();
  for (const change of changes) {
    try {
      const conflict = await write(cluster, change, latest);
      if (conflict) return conflict;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!error.replyLost && !error.saysOutdated(change.object.metadata.name)) throw error;
      return { change, error, replyLost: error.replyLost };
    }
    applied.push(change);
  }
  return undefined;
}

function isSameWrite(a: Change, b: Change): boolean {
  return a.action === b.action && a.reason === b.reason && idOf(a.object) === idOf(b.object);
}

async function carryOut(cluster: Cluster, result: TaskResult): Promise<void> {
  const conflicts = new Map<string, number>();
  let { changes } = result.task;
  for (;;) {
    const conflict = await writeInOrder(cluster, changes, result.applied);
    if (!conflict) return;
    const { change, error, replyLost } = conflict;
    const id = idOf(change.object);
    const times = (conflicts.get(id) ?? 0) + 1;
    conflicts.set(id, times);
    if (times > 1) await sleep(CONFLICT_PAUSE_MS * times, cluster.signal);

    const decision = await result.task.replan(cluster.reader);
    if (decision.blockers?.length) {
      throw new Failure(`${id} changed while the plan was being carried out`, {
        details: decision.blockers.map(describeFinding),
      });
    }
    result.warnings = [...(decision.warnings ?? [])];
    changes = decision.changes ?? [];
    const stillNeeded = changes.some((other) => isSameWrite(other, change));
    if (replyLost && !stillNeeded) result.applied.push(change);
    // The transport has used up its retries, and the write did not happen.
    if (stillNeeded && error instanceof ApiError && !error.saysOutdated(change.object.metadata.name)) throw error;
    if (changes.length && times >= MOST_CONFLICTS) {
      throw explain(error, `${id} keeps changing, and ${times} tries to ${change.action} it failed`, {
        next: 'Find what keeps writing to it, then run the command again.',
      });
    }
  }
}

/** Runs tasks side by side and reports each. It throws only for a bug; see `throwIfFailed`. */
export async function applyTasks<T extends Task>(
  cluster: Cluster,
  tasks: readonly T[],
  { keepGoing = false, onProgress }: ApplyOptions = {},
): Promise<TaskResult<T>[]> {
  const results = tasks.map((task): TaskResult<T> => ({ task, state: 'not-run', applied: [], warnings: [] }));
  const total = tasks.reduce((sum, { changes }) => sum + changes.length, 0);
  const queue = results.values();
  let done = 0;
  let stopped = false;

  async function work(): Promise<void> {
    for (const result of queue) {
      if (stopped) return;
      try {
        await carryOut(cluster, result);
        result.state = 'done';
      } catch (error) {
        stopped ||= !keepGoing || cluster.signal.aborted || !(error instanceof Failure);
        if (!(error instanceof Failure)) throw error;
        result.state = 'failed';
        result.error = error;
      }
      done += result.task.changes.length;
      onProgress?.({ done, total });
    }
  }

  await Promise.all(Array.from({ length: Math.min(cluster.concurrency, tasks.length) }, work));
  return results;
}

/** Throws the interrupt if there was one, else the first failure, and names the others. */
export function throwIfFailed(results: readonly TaskResult[]): void {
  const errors = [...new Set(results.flatMap(({ error }) => error ?? []))];
  const first = errors.find((error) => error instanceof Interrupted) ?? errors[0];
  if (!first) return;
  const details = errors.filter((error) => error !== first).map(({ message }) => `also: ${message}`);
  throw details.length ? withAdvice(first, { details }) : first;
}

/** Decides from the live cluster and writes at once, with the same guards: for writes that no plan shows. */
export async function reconcile(cluster: Cluster, decide: Task['replan']): Promise<Change[]> {
  const { changes = [] } = await decide(cluster.reader);
  const results = await applyTasks(cluster, [{ changes, replan: decide }]);
  throwIfFailed(results);
  return results.flatMap(({ applied }) => applied);
}
