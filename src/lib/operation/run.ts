// The `Run` that an operation gets: each of its ways to write, under the lock and with the record.
import { once } from '../base/collections.ts';
import type { Failure } from '../base/errors.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { LiveReader } from '../kube/live-reader.ts';
import { idOf, type Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import type { Writer } from '../kube/writer.ts';
import { describeFinding, type Finding, finding, Refusal } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import type { Ledger } from './account.ts';
import { applyTasks, reconcile, type Supervisor, type TaskResult, throwIfFailed } from './apply.ts';
import { objectsAtRisk, saveBackup } from './backup.ts';
import { type Change, isBookkeeping, type Stage } from './change.ts';
import type { Consent } from './consent.ts';
import type { Child, Lock } from './lock.ts';
import type { RecordCopy, Run, Work } from './operation.ts';
import { changesOf, type Decision, planEach, type Task } from './plan.ts';
import type { Position, Recorder } from './record/recorder.ts';
import type { Denial } from './trial.ts';
import { type Probe, until, type WaitLimits } from './until.ts';

const writeKey = ({ action, object }: Change) => `${action} ${idOf(object)}`;

/** Whatever a stage comes to write, also after a conflict, is first approved, backed up and recorded. */
class StageRun {
  readonly #positions = new Map<Task, Position>();
  /** The version of each object that is in a backup, by UID, so that after a conflict the object is saved again. */
  readonly #saved = new Map<string, string>();

  constructor(
    private readonly run: Run & { cluster: Cluster },
    private readonly session: Session,
    private readonly stage: Stage,
    private readonly onWarning: (warning: Finding) => void,
  ) {}

  async carryOut<T extends Task>(works: readonly Work<T>[], base: Supervisor): Promise<TaskResult<T>[]> {
    const { ledger, consent, recorder } = this.session;
    const supervisor = this.#supervisor(base);
    const ended: TaskResult<T>[][] = [];
    await this.#accept(works);
    try {
      for (const work of works) {
        const fresh = await work.whenDue?.();
        if (fresh) {
          recorder?.missed(changesOf(work));
          await this.#accept([fresh]);
        }
        const results = await applyTasks(this.run.cluster, (fresh ?? work).tasks, supervisor);
        ended.push(results);
        for (const { made, warnings, error } of results) {
          for (const { change } of made) {
            if (!isBookkeeping(change.object))
              ledger.writes.push({ stage: this.stage, summary: consent.summary(change) });
          }
          warnings.forEach(this.onWarning);
          if (error instanceof Refusal) ledger.addBlockers(error.blockers);
        }
        if (!this.stage.keepGoing) throwIfFailed(results);
      }
    } finally {
      recorder?.missed(works.slice(ended.length).flatMap(changesOf));
    }
    return ended.flat();
  }

  async #accept(works: readonly Work<Task>[]): Promise<void> {
    works.flatMap(({ warnings = [] }) => warnings).forEach(this.onWarning);
    this.run.refuseIf(works.flatMap(({ blockers = [] }) => blockers));
    for (const { tasks } of works) {
      const batch = ++this.session.batches;
      tasks.forEach((task, index) => this.#positions.set(task, { batch, task: index }));
    }
    await this.#admit(works.flatMap(({ tasks }) => tasks.map((task) => [task, task.changes] as const)));
  }

  async #admit(planned: readonly (readonly [Task, readonly Change[]])[]): Promise<void> {
    const { run, stage } = this;
    const { consent, recorder } = this.session;
    const changes = planned.flatMap(([, own]) => own);
    for (const warning of await consent.require({ stage, changes })) run.warn(warning);
    await this.#backUp(changes);
    const recorded = planned.filter(([task, own]) => recorder?.intend(stage, own, this.#positions.get(task)));
    if (recorded.length) await run.openRecord();
  }

  async #backUp(changes: readonly Change[]): Promise<void> {
    const { backupFolder, ledger, recorder } = this.session;
    const saved = this.#saved;
    const atRisk = await objectsAtRisk(this.run.reader, this.stage, changes);
    const objects = atRisk.filter(({ metadata }) => saved.get(metadata.uid) !== metadata.resourceVersion);
    if (!objects.length) return;
    const newcomers = saved.size ? objects.filter(({ metadata }) => !saved.has(metadata.uid)) : [];
    const file = await saveBackup(this.stage.name, objects, backupFolder);
    for (const { metadata } of objects) saved.set(metadata.uid, metadata.resourceVersion);
    for (const object of newcomers)
      this.onWarning(finding('saved-later', object, `it is not in the first backup, and was saved in ${file}`));
    ledger.backups.push({ stage: this.stage.name, file });
    recorder?.backup(file);
  }

  #supervisor(base: Supervisor): Supervisor {
    const { stage } = this;
    const { reporter, denials } = this.session;
    const denied = new Map<string, Failure>(denials.map(({ change, error }) => [writeKey(change), error]));
    return {
      ...base,
      keepGoing: stage.keepGoing,
      whyNot: ({ changes }) => changes.map((change) => denied.get(writeKey(change))).find(Boolean),
      admit: (changes, task) => this.#admit([[task, changes]]),
      // Maintenance tells its own progress, of which single writes are no part.
      onProgress: stage.passing ? undefined : (counts) => reporter.progress(`Running ${stage.title}`, counts),
    };
  }
}

const IN_FLIGHT_MS = 5000;

/** What all views of one run share. */
export interface Session {
  /** Ends on Ctrl-C only. */
  cluster: Cluster;
  reporter: Reporter;
  ledger: Ledger;
  consent: Consent;
  by: string;
  backupFolder: string;
  recorder: Recorder | undefined;
  recordCopy?: RecordCopy;
  lock: Lock | undefined;
  /** What the server's dry run has refused, in stages that go on past a failure. */
  denials: readonly Denial[];
  /** How many works have been numbered for the record. */
  batches: number;
}

export class LiveRun implements Run {
  readonly #cleanUp = once(() => {
    const cluster = this.session.cluster.forCleanUp();
    return new LiveRun(this.session, cluster, cluster, undefined);
  });

  private constructor(
    private readonly session: Session,
    readonly cluster: Cluster,
    /** Outlives an interrupt, so that the writes in flight get their answers. */
    private readonly writing: Cluster,
    private readonly lock: Lock | undefined,
  ) {}

  static start(session: Session): LiveRun {
    const { cluster, lock } = session;
    const run = new LiveRun(session, cluster, cluster.forCleanUp(IN_FLIGHT_MS), lock);
    return lock ? run.#bound(lock.signal, lock.signal) : run;
  }

  get reader(): LiveReader {
    return this.cluster.reader;
  }

  get reporter(): Reporter {
    return this.session.reporter;
  }

  get account(): Ledger {
    return this.session.ledger;
  }

  get by(): string {
    return this.session.by;
  }

  get prompted(): boolean {
    return this.session.consent.source === 'prompt';
  }

  get hasLostLock(): boolean {
    return this.session.lock?.signal.aborted ?? false;
  }

  get cleanUp(): Run {
    return this.#cleanUp();
  }

  get dryRun(): Writer {
    return this.cluster.writer.dryRun();
  }

  within(signal: AbortSignal): Run {
    return this.#bound(signal);
  }

  apply<T extends Task>(
    stage: Stage,
    work: Work<T> | readonly Work<T>[],
    onWarning = (warning: Finding) => this.warn(warning),
  ): Promise<TaskResult<T>[]> {
    return new StageRun(this, this.session, stage, onWarning).carryOut([work].flat(), this.#supervisor());
  }

  keep(decide: Task['replan'], stage?: Stage, onStored?: (object: Observed) => void): Promise<void> {
    return reconcile(this.cluster, decide, {
      ...this.#supervisor(onStored),
      admit: (changes) => this.#record([{ changes }], stage),
    });
  }

  async keepEach(objects: readonly Observed[], rule: (object: Observed) => Decision): Promise<void> {
    const { tasks, blockers } = planEach(objects, rule);
    this.refuseIf(blockers);
    await this.#record(tasks);
    const supervisor = { ...this.#supervisor(), admit: (changes: readonly Change[]) => this.#record([{ changes }]) };
    throwIfFailed(await applyTasks(this.cluster, tasks, supervisor));
  }

  async act<T>(stage: Stage, action: string, send: (cluster: Cluster) => Promise<T>): Promise<T> {
    for (const warning of await this.session.consent.require({ stage, actions: [action] })) this.warn(warning);
    this.cluster.signal.throwIfAborted();
    await this.lock?.ensureHeld(this.cluster);
    this.session.recorder?.action(stage, action);
    await this.openRecord();
    return send(this.cluster);
  }

  until(what: string, probe: Probe, limits: WaitLimits): Promise<void> {
    return until(this.cluster, this.reporter, what, probe, limits);
  }

  warn(warning: Finding): void {
    if (this.account.addWarning(warning)) this.reporter.warn(describeFinding(warning));
  }

  refuseIf(blockers: readonly Finding[]): void {
    if (blockers.length) throw Refusal.for(blockers);
  }

  async confirmLock(): Promise<void> {
    await this.lock?.confirmHeld(this.cluster);
  }

  guard(check: (reader: Reader) => Promise<void>): Promise<void> {
    this.lock?.guard(check);
    return check(this.reader);
  }

  async noteChild(child: Child): Promise<void> {
    await this.lock?.noteChild(this.cluster, child);
  }

  async openRecord(): Promise<string | null> {
    const { recorder, recordCopy } = this.session;
    recorder?.sync();
    if (recorder?.id) await recordCopy?.(this, { id: recorder.id, file: recorder.file });
    return recorder?.id ?? null;
  }

  copyRecord(copy: RecordCopy | undefined): void {
    this.session.recordCopy = copy;
  }

  async #record(tasks: readonly Pick<Task, 'changes'>[], stage?: Stage): Promise<void> {
    if (tasks.filter(({ changes }) => this.session.recorder?.intend(stage, changes)).length) await this.openRecord();
  }

  #bound(signal: AbortSignal, endsWrites?: AbortSignal): LiveRun {
    const writing = endsWrites ? this.writing.until(endsWrites) : this.writing;
    return new LiveRun(this.session, this.cluster.until(signal), writing, this.lock);
  }

  #supervisor(onStored?: (object: Observed) => void): Supervisor {
    const { recorder } = this.session;
    return {
      writer: this.writing.writer,
      beforeWrite: async () => this.lock?.ensureHeld(this.cluster),
      onMade(made, stored) {
        recorder?.made(made);
        if (stored) onStored?.(stored);
      },
      onMissed: (changes) => recorder?.missed(changes),
    };
  }
}
