// What a command that writes tells the engine, and what it gets from it. docs/architecture.md shows one from end to end.
import type { NextStep } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { Cluster, ReadableCluster } from '../kube/cluster.ts';
import type { LiveReader } from '../kube/live-reader.ts';
import type { Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import type { Writer } from '../kube/writer.ts';
import type { Finding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import type { Block } from '../report/text.ts';
import type { Account, CommonFields } from './account.ts';
import type { TaskResult } from './apply.ts';
import type { Change, Stage } from './change.ts';
import type { Child, LockName } from './lock.ts';
import type { Decision, Task } from './plan.ts';
import type { Probe, WaitLimits } from './until.ts';

/**
 * `Agenda` is what the preview hands on to the work and the result. It should hold no objects: the preview's are dropped
 * once it is approved.
 */
export interface Operation<Agenda, Result extends CommonFields> {
  lock?: LockName;
  /** Refuse to start, rather than warn, if no record can be kept. */
  needsRecord?: boolean;
  preview(reader: Reader, reporter: Reporter): Promise<Preview<Agenda>>;
  /** Called only with consent, and under the lock. */
  carryOut(run: Run, agenda: Agenda): Promise<void>;
  /** The JSON. It is asked for however the command ends, once there is a preview. */
  result(agenda: Agenda, account: Account): Result;
  /** What follows the preview once `carryOut` has ended, well or badly. */
  view(result: Result, agenda: Agenda, account: Account, wide: boolean): readonly Block[];
  /** What is left for the operator to do. It is printed last, and on stderr, so that a run with JSON output says it too. */
  nextStep?(agenda: Agenda, account: Account): NextStep | undefined;
  /** Exit 3 for a run that did not fail. */
  needsAttention?(agenda: Agenda): boolean;
}

export interface PlannedStage {
  stage: Stage;
  changes?: readonly Change[];
  /** What it does beside changes, such as `reboot node w1`. A later `act` is approved by the very same text. */
  actions?: readonly string[];
}

export interface Preview<Agenda> {
  agenda: Agenda;
  stages: readonly PlannedStage[];
  /** What the operator is asked. Undefined if there is nothing to do. */
  question: string | undefined;
  blockers: readonly Finding[];
  warnings: readonly Finding[];
  /** Reads the work under way that excludes this one. The engine asks with the preview, and again under the lock. */
  excludedBy?: (reader: Reader) => Promise<readonly Finding[]>;
  /** How to clear the blockers. */
  remedy?: NextStep;
  /** The plan, without its blockers: a dry run ends with them, and so does the error of a real one. */
  view(wide: boolean): readonly Block[];
  /** Has the server try its actions without storing them, and gives the blockers. Changes are tried without this. */
  tryActions?(writer: Writer): Promise<Finding[]>;
  /** At a prompt, lets the operator leave some of the work out before the question. */
  choose?(): Promise<Preview<Agenda>>;
  /** What flags, and whatever else shapes the plan, came to. A saved plan is refused if they come to something else. */
  resolved?: Readonly<Record<string, string | null>>;
  /** The arguments of a command that takes it back in place of `undo`. The view then says itself how far that goes. */
  wayBack?: string;
  /** Kept in the record, for `undo`. */
  about?: JsonObject;
}

/** Tasks that run side by side. */
export interface Work<T extends Task> {
  tasks: readonly T[];
  /** Called when the works before it are done. It may wait, and may give the work that is to run in this one's place. */
  whenDue?: () => Promise<Work<T> | undefined>;
  warnings?: readonly Finding[];
  blockers?: readonly Finding[];
}

export type RecordCopy = (run: Run, record: { id: string; file: string }) => Promise<void>;

/** The only way to write. */
export interface Run {
  /** Its requests end on Ctrl-C, and when the lock is lost. */
  readonly cluster: ReadableCluster;
  readonly reader: LiveReader;
  readonly reporter: Reporter;
  readonly account: Account;
  /** The user, as the server knows them. */
  readonly by: string;
  /** Whether a prompt has stood open since the preview. If not, and there is no lock, the preview is still fresh. */
  readonly prompted: boolean;
  /** Someone else may have gone on with the work, so this run has nothing more to note. */
  readonly hasLostLock: boolean;
  /** The same run, working for some seconds after an interrupt or a lost lock: for `finally` and `catch`. */
  readonly cleanUp: Run;
  /** Has the server judge a write without storing it. */
  readonly dryRun: Writer;
  /** The same run, whose requests also end when `signal` aborts. */
  within(signal: AbortSignal): Run;

  /**
   * Changes: held against the approved ones, backed up, recorded and guarded. It throws for blockers, and for a task that
   * fails. Several works run one after the other. Warnings go to `warn`, unless `onWarning` takes them.
   */
  apply<T extends Task>(
    stage: Stage,
    work: Work<T> | readonly Work<T>[],
    onWarning?: (warning: Finding) => void,
  ): Promise<TaskResult<T>[]>;
  /** The stamp, a suspension, bookkeeping: decided from the live cluster, guarded and recorded, with no approval. */
  keep(decide: Task['replan'], stage?: Stage, onStored?: (object: Observed) => void): Promise<void>;
  /** As `keep`, for many objects side by side. */
  keepEach(objects: readonly Observed[], rule: (object: Observed) => Decision): Promise<void>;
  /** What is no change to an object, such as helm, a reboot or an eviction: approved, recorded first, never retried. */
  act<T>(stage: Stage, action: string, send: (cluster: Cluster) => Promise<T>): Promise<T>;
  /** Waits until no finding is left. They are its progress, and its error: see `until.ts`. */
  until(what: string, probe: Probe, limits: WaitLimits): Promise<void>;

  /** Told to the operator once, and kept for the result. */
  warn(warning: Finding): void;
  /** Ends the run with these as its blockers, if there are any. */
  refuseIf(blockers: readonly Finding[]): void;
  /** Throws unless the server says that the lock is still this run's. */
  confirmLock(): Promise<void>;
  /** Runs `check` now, and again before the first write after each time that the lock has lapsed. */
  guard(check: (reader: Reader) => Promise<void>): Promise<void>;
  /** Keeps every later run on this host out for as long as `child` lives. */
  noteChild(child: Child): Promise<void>;
  /** Makes sure that the record is on disk, and gives its ID. Null if none can be kept. */
  openRecord(): Promise<string | null>;
  /** From now on `copy` gets the record whenever it has grown, before the writes that it announces. Undefined ends that. */
  copyRecord(copy: RecordCopy | undefined): void;
}
