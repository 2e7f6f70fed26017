// Carries tasks out. Every guard that a single write has is here, so that no feature can forget one.
import { attempt, explain, Failure, Interrupted, withAdvice } from '../base/errors.ts';
import { recordAt } from '../base/json.ts';
import { sleep } from '../base/signals.ts';
import { someOf } from '../base/words.ts';
import { ApiError } from '../kube/api-error.ts';
import type { Cluster } from '../kube/cluster.ts';
import { effectivePatch } from '../kube/merge-patch.ts';
import { groupKindOf, idOf, type KubeObject, type Observed, placeOf } from '../kube/objects.ts';
import { reread } from '../kube/reader.ts';
import type { Writer } from '../kube/writer.ts';
import { type Finding, Refusal } from '../report/finding.ts';
import { type Change, update } from './change.ts';
import { editOf, fieldName } from './fields.ts';
import type { Task } from './plan.ts';
import { judgeReply, showsMade } from './reply.ts';

const MOST_CONFLICTS = 10;
const MOST_UNDONE = 3;
const CONFLICT_PAUSE_MS = 25;

export interface Made {
  change: Change;
  /** Of the object that a create made. */
  uid?: string;
}

export interface TaskResult<T extends Task = Task> {
  task: T;
  /** `not-run`: an earlier failure or an interrupt came first. */
  state: 'done' | 'failed' | 'not-run';
  /** What was really written. After a conflict this can differ from the plan, or be nothing. */
  made: Made[];
  /** From planning again after a conflict. */
  warnings: readonly Finding[];
  error?: Failure;
}

/** How the run takes part in each write. */
export interface Supervisor {
  /** Outlives an interrupt for a moment, so that what is in flight gets its answer. */
  writer: Writer;
  /** Start the remaining tasks even after one has failed. */
  keepGoing?: boolean;
  /** Fails a task unstarted. */
  whyNot?: (task: Task) => Failure | undefined;
  /** Throws to keep a write from being sent. */
  beforeWrite?: () => Promise<void>;
  /** Throws to keep changes that were planned after a conflict from being made. */
  admit?: (changes: readonly Change[], task: Task) => Promise<void>;
  onMade?: (made: Made, stored?: Observed) => void;
  /** These are known not to have happened. A change that is neither made nor missed may have. */
  onMissed?: (changes: readonly Change[]) => void;
  onProgress?: (counts: { done: number; total: number }) => void;
}

/** Why a task must be planned again. */
interface Setback {
  change: Change;
  error?: Failure;
  /** The write may be what changed the object. */
  replyLost?: boolean;
  /** The transport has used up its retries, so if the write is still needed, the task has failed. */
  exhausted?: boolean;
  /** What admission has taken out of the write. */
  undone?: Change[];
}

const keyOf = (object: KubeObject) => `${groupKindOf(object)} ${placeOf(object.metadata)}`;

const isSameWrite = (a: Change, b: Change) =>
  a.action === b.action && a.reason === b.reason && keyOf(a.object) === keyOf(b.object);

class TaskRunner {
  /** A later change to an object is guarded by the version that the one before it made. */
  readonly #latest = new Map<string, Observed>();

  constructor(
    private readonly cluster: Cluster,
    private readonly supervisor: Supervisor,
    private readonly result: TaskResult,
  ) {}

  async run(): Promise<void> {
    const setbacks = new Map<string, number>();
    let { changes } = this.result.task;
    const objection = this.supervisor.whyNot?.(this.result.task);
    if (objection) {
      this.supervisor.onMissed?.(changes);
      throw objection;
    }
    for (let setback = await this.#writeInOrder(changes); setback; setback = await this.#writeInOrder(changes)) {
      const { change, error, undone } = setback;
      const id = idOf(change.object);
      const times = (setbacks.get(id) ?? 0) + 1;
      setbacks.set(id, times);
      if (error && undone && times >= MOST_UNDONE) throw error;
      if (times > 1) await sleep(CONFLICT_PAUSE_MS * times, this.cluster.signal);
      changes = await this.#replan(setback);
      if (error && setback.exhausted && changes.some((other) => isSameWrite(other, change))) throw error;
      if (changes.length && times >= MOST_CONFLICTS) {
        throw explain(
          error ?? 'the server stores it otherwise',
          `${id} keeps changing, and ${times} tries to ${change.action} it failed`,
          {
            next: 'Find what keeps writing to it, then run the command again.',
          },
        );
      }
      if (changes.length) await this.supervisor.admit?.(changes, this.result.task);
    }
  }

  async #replan({ change, replyLost = false, undone = [] }: Setback): Promise<readonly Change[]> {
    const {
      changes = [],
      warnings = [],
      blockers = [],
    } = await this.result.task.replan(this.cluster.reader, replyLost);
    if (blockers.length)
      throw new Refusal(`${idOf(change.object)} changed while the plan was being carried out`, blockers);
    this.result.warnings = warnings;
    // A rule may take the part that was kept for a sign that all is done.
    const isForgotten = !changes.some(({ object }) => keyOf(object) === keyOf(change.object));
    return isForgotten ? [...undone, ...changes] : changes;
  }

  async #writeInOrder(changes: readonly Change[]): Promise<Setback | undefined> {
    this.#latest.clear();
    let sent = 0;
    try {
      for (const change of changes) {
        this.cluster.signal.throwIfAborted();
        await this.supervisor.beforeWrite?.();
        sent++;
        const setback = await this.#write(change).catch((error: unknown) => this.#recover(change, error));
        if (setback) return setback;
      }
      return undefined;
    } finally {
      this.supervisor.onMissed?.(changes.slice(sent));
    }
  }

  async #write(change: Change): Promise<Setback | undefined> {
    const { writer } = this.supervisor;
    const key = keyOf(change.object);
    if (change.action === 'create') {
      const created = await writer.create(change.object);
      this.#made(change, created);
      // Most kinds take a status only through its own path.
      const status = change.replaces && effectivePatch(created.status, recordAt(change.object, 'status') ?? {});
      const stored = status ? await writer.patch(created, { status }, 'status') : created;
      this.#latest.set(key, stored);
      return showsMade(change, stored) ? undefined : { change };
    }
    const object = this.#latest.get(key) ?? change.object;
    if (change.action === 'delete') {
      await writer.delete(object);
      this.#made(change);
      return undefined;
    }
    const stored = await writer.patch(object, change.patch, change.subresource);
    this.#latest.set(key, stored);
    const { undone, isExact } = judgeReply(editOf(change), stored);
    if (!undone.length) {
      this.#made(change, stored);
      return isExact ? undefined : { change };
    }
    const error = new Failure(`${idOf(object)} does not keep what is written to ${someOf(undone.map(fieldName))}`, {
      next: 'Find the admission webhook or policy that undoes it, then run the command again.',
    });
    return { change, error, undone: update(stored, change.patch, change.reason, change.subresource) };
  }

  async #recover(change: Change, error: unknown): Promise<Setback> {
    if (error instanceof Failure && !(error instanceof ApiError) && this.cluster.signal.aborted) {
      throw withAdvice(this.cluster.signal.reason, {
        details: [`No answer came to the ${change.action} of ${idOf(change.object)}, so it may have been made.`],
      });
    }
    if (!(error instanceof ApiError)) throw error;
    const isOutdated = error.saysOutdated(change.object.metadata.name);
    // A create is made even if the status that follows it fails.
    const isMade = this.result.made.at(-1)?.change === change;
    if (!error.replyLost || isMade) {
      if (!isMade) this.supervisor.onMissed?.([change]);
      if (isOutdated) return { change, error };
      throw error;
    }
    // If this read fails too, the record keeps the write as one that may have happened, and the rule has the last word.
    const current = await attempt(reread(this.cluster.reader, change.object));
    const arrived = current.ok && showsMade(change, current.value);
    if (arrived) this.#made(change, current.value);
    return { change, error, replyLost: true, exhausted: !arrived && !isOutdated };
  }

  #made(change: Change, stored?: Observed): void {
    const made = { change, uid: change.action === 'create' ? stored?.metadata.uid : undefined };
    this.result.made.push(made);
    this.supervisor.onMade?.(made, stored);
  }
}

/** Runs tasks side by side and reports each. It throws only for a bug; see `throwIfFailed`. */
export async function applyTasks<T extends Task>(
  cluster: Cluster,
  tasks: readonly T[],
  supervisor: Supervisor = { writer: cluster.writer },
): Promise<TaskResult<T>[]> {
  const results = tasks.map((task): TaskResult<T> => ({ task, state: 'not-run', made: [], warnings: [] }));
  const total = tasks.reduce((sum, { changes }) => sum + changes.length, 0);
  const queue = results.values();
  let done = 0;
  let stopped = false;

  async function work(): Promise<void> {
    for (const result of queue) {
      if (stopped) return;
      try {
        await new TaskRunner(cluster, supervisor, result).run();
        result.state = 'done';
      } catch (error) {
        stopped ||=
          !supervisor.keepGoing || cluster.signal.aborted || !(error instanceof Failure) || error instanceof Refusal;
        if (!(error instanceof Failure)) throw error;
        result.state = 'failed';
        result.error = error;
      }
      done += result.task.changes.length;
      supervisor.onProgress?.({ done, total });
    }
  }

  await Promise.all(Array.from({ length: Math.min(cluster.concurrency, tasks.length) }, work));
  supervisor.onMissed?.(results.flatMap(({ state, task }) => (state === 'not-run' ? task.changes : [])));
  return results;
}

/** Throws the interrupt if there was one, else the first failure, and names the others. */
export function throwIfFailed(results: readonly TaskResult[]): void {
  const errors = [...new Set(results.flatMap(({ error }) => error ?? []))];
  const first = errors.find((error) => error instanceof Interrupted) ?? errors[0];
  if (!first) return;
  const details = errors
    .filter((error) => error !== first)
    .flatMap((error) => (error instanceof Interrupted ? error.details : [`also: ${error.message}`]));
  throw details.length ? withAdvice(first, { details }) : first;
}

/** Decides from the live cluster and writes at once, with the same guards: for writes that no plan shows. */
export async function reconcile(
  cluster: Cluster,
  decide: Task['replan'],
  supervisor: Supervisor = { writer: cluster.writer },
): Promise<void> {
  const { changes = [], blockers = [] } = await decide(cluster.reader, false);
  if (blockers.length) throw Refusal.for(blockers);
  const task = { changes, replan: decide };
  if (changes.length) await supervisor.admit?.(changes, task);
  throwIfFailed(await applyTasks(cluster, [task], supervisor));
}
