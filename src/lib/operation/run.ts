// The `Run` that an operation gets: each of its ways to write, under the lock and with the record.
import { once } from '../base/collections.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { LiveReader } from '../kube/live-reader.ts';
import { describeFinding, type Finding, Refusal } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import type { Ledger } from './account.ts';
import { type Kept, reconcile, type Supervisor, type TaskResult } from './apply.ts';
import type { Consent } from './consent.ts';
import type { Lock } from './lock.ts';
import type { Run, Stage, Work } from './operation.ts';
import type { Task } from './plan.ts';
import type { Recorder } from './record/recorder.ts';
import { StageRun } from './stage-run.ts';
import type { Denial } from './trial.ts';
import { type Pending, type WaitLimits, waitUntil } from './wait.ts';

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

  get cleanUp(): Run {
    return this.#cleanUp();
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

  keep(decide: Task['replan'], stage?: Stage): Promise<Kept[]> {
    return reconcile(this.cluster, decide, {
      ...this.#supervisor(),
      admit: (changes) => {
        if (this.session.recorder?.intend(stage, changes)) this.openRecord();
        return Promise.resolve();
      },
    });
  }

  async act<T>(stage: Stage, action: string, send: (cluster: Cluster) => Promise<T>): Promise<T> {
    for (const warning of await this.session.consent.require({ stage, actions: [action] })) this.warn(warning);
    this.cluster.signal.throwIfAborted();
    await this.lock?.ensureHeld(this.cluster);
    this.session.recorder?.action(stage, action);
    return send(this.cluster);
  }

  until(what: string, pending: Pending, limits: WaitLimits): Promise<void> {
    return waitUntil(this.cluster, this.reporter, what, pending, limits);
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

  openRecord(): string | null {
    this.session.recorder?.sync();
    return this.session.recorder?.id ?? null;
  }

  #bound(signal: AbortSignal, endsWrites?: AbortSignal): LiveRun {
    const writing = endsWrites ? this.writing.until(endsWrites) : this.writing;
    return new LiveRun(this.session, this.cluster.until(signal), writing, this.lock);
  }

  #supervisor(): Supervisor {
    const { recorder } = this.session;
    return {
      writer: this.writing.writer,
      beforeWrite: async () => this.lock?.ensureHeld(this.cluster),
      onMade: (made) => recorder?.made(made),
      onMissed: (changes) => recorder?.missed(changes),
    };
  }
}
