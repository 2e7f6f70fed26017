// One slot of a run or a repair: planned afresh from the live cluster, backed up, journalled, written and stamped.
import { indexBy } from '../base/collections.ts';
import { attempt, explain, Failure } from '../base/errors.ts';
import type { Reporter } from '../base/reporter.ts';
import { applyTasks, reconcile, throwIfFailed } from '../change/apply.ts';
import { objectsAtRisk, saveBackup } from '../change/backup.ts';
import type { Change } from '../change/change.ts';
import { describeFinding, type Finding } from '../change/finding.ts';
import { changesOf, joinPlans, type Plan } from '../change/plan.ts';
import { hasEnded, readHook } from '../cozystack/hook.ts';
import { readStamp, type Stamp } from '../cozystack/stamp.ts';
import type { Cluster } from '../kube/cluster.ts';
import { Job } from '../kube/kinds.ts';
import { idOf, type Observed } from '../kube/objects.ts';
import { find } from '../kube/reader.ts';
import { followJob, startJob } from './job/delegate.ts';
import { readEarlierJobs } from './job/leftovers.ts';
import { jobFor, jobName, subjectsOf } from './job/objects.ts';
import { isEtcdSnapshotWaived } from './job/waiver.ts';
import { type JournalEntry, record } from './journal.ts';
import type { Lock } from './lock.ts';
import { planStages } from './migration.ts';
import { type MigrationReport, type Preview, recordsOf, type RunReport, type Step } from './preview.ts';
import { type Route, routeOf } from './route.ts';
import { describeSlot, loadMigration } from './slots.ts';
import { advanceStamp, describeStamp, requireStampAt, stampId } from './stamping.ts';
import { hookBlockers } from './survey.ts';

export interface RunOptions {
  inHook: boolean;
  skipBlocked: boolean;
  backupDir: string | undefined;
  /** For each delegated Job. */
  timeoutMs?: number;
  reporter: Reporter;
  onStepEnd: (step: MigrationReport) => void;
}

/** What the slots of one run share. */
export interface Run extends RunOptions {
  /** Its requests end when the lock is lost. */
  cluster: Cluster;
  /** Still works after an interrupt. */
  cleanUp: Cluster;
  lock: Lock;
  by: string;
  preview: Preview;
  report: RunReport;
  warn: (warning: Finding) => void;
}

export function refuseIf(blockers: readonly Finding[]): void {
  const [first, ...others] = blockers.map(describeFinding);
  if (first) throw new Failure(first, { details: others });
}

export function removeLeftovers(cluster: Cluster, namespace: string): Promise<Change[]> {
  return reconcile(cluster, async (reader) => ({ changes: (await readEarlierJobs(reader, namespace)).leftovers }));
}

export class SlotRun {
  readonly #namespace: string;
  #entry: JournalEntry | undefined;

  constructor(
    private readonly run: Run,
    private readonly step: Step,
    private readonly outcome: MigrationReport,
  ) {
    this.#namespace = run.preview.namespace;
  }

  async carryOut(): Promise<void> {
    Object.assign(this.outcome, { result: 'failed', changes: [] });
    try {
      await this.#work();
      this.outcome.result = 'done';
    } catch (error) {
      throw explain(error, `${describeSlot(this.step.slot)} failed`);
    } finally {
      if (this.#entry) await this.#record(this.#entry, this.outcome.result === 'done' ? 'done' : 'failed');
      this.run.onStepEnd(this.outcome);
    }
  }

  async #work(): Promise<void> {
    const { cluster, preview, lock, inHook, reporter } = this.run;
    const { slot } = this.step;
    reporter.progress(`Planning ${describeSlot(slot)} afresh`);
    const [stamp, hook, route, job] = await Promise.all([
      this.#readStamp(),
      inHook ? undefined : readHook(cluster.reader, this.#namespace),
      routeOf(slot, cluster.reader),
      this.step.mode === 'delegated'
        ? find(cluster.reader, Job, { namespace: this.#namespace, name: jobName(slot.slot) })
        : undefined,
      lock.confirmHeld(),
    ]);
    refuseIf(hookBlockers(hook));
    // The Job that the preview found running may have ended, and stamped, since.
    if (job && (this.step.image === null || !hasEnded(job))) return this.#delegate(job);
    const stampObject = requireStampAt(
      stamp,
      preview.command === 'run' ? slot.slot : (preview.from ?? 0),
      this.#namespace,
    );
    this.outcome.mode = route.mode;
    if (route.mode === 'delegated') return this.#delegate(route);

    const context = { reader: cluster.reader, namespace: this.#namespace, skipBlocked: this.run.skipBlocked };
    await this.#write(route.mode === 'hole' ? [] : await planStages(route.migration, preview.command, context));
    if (preview.command === 'repair') return;
    lock.assertHeld();
    await advanceStamp(cluster, stampObject, slot.slot, ({ version }) => (this.run.report.stamp = version));
    this.run.report.stamp = slot.slot + 1;
  }

  async #write(stages: readonly Plan[]): Promise<void> {
    const { cluster, preview, reporter, backupDir } = this.run;
    const plan = joinPlans(stages);
    this.outcome.warnings = [];
    this.#addWarnings(plan.warnings);
    refuseIf(plan.blockers);
    const atRisk = objectsAtRisk(changesOf(plan)).filter((object) => idOf(object) !== stampId(this.#namespace));
    this.outcome.backup = await saveBackup(String(this.step.slot.slot), atRisk, backupDir);
    await this.#open();
    const activity = `Running ${describeSlot(this.step.slot)}`;
    for (const { tasks } of stages) {
      const results = await applyTasks(cluster, tasks, { onProgress: (counts) => reporter.progress(activity, counts) });
      this.outcome.changes = this.outcome.changes.concat(
        recordsOf(
          preview,
          results.flatMap(({ applied }) => applied),
        ),
      );
      this.#addWarnings(results.flatMap(({ warnings }) => warnings));
      throwIfFailed(results);
    }
  }

  async #delegate(source: Observed | Extract<Route, { mode: 'delegated' }>): Promise<void> {
    const { cluster, cleanUp, reporter, timeoutMs } = this.run;
    const { slot } = this.step;
    let job: Observed;
    try {
      const started = 'metadata' in source ? await this.#open().then(() => source) : await this.#startJob(source);
      job = await followJob(cluster, started, { timeoutMs, reporter, warn: (warning) => this.#addWarnings([warning]) });
    } catch (error) {
      // A Job that failed may have stamped all the same. The first failure is the one to report.
      const [removal] = await Promise.all([
        attempt(removeLeftovers(cleanUp, this.#namespace)),
        attempt(this.#readStamp(cleanUp)),
      ]);
      if (!removal.ok)
        reporter.warn(`a cluster-admin binding may be left for the next run to delete: ${removal.error.message}`);
      throw error;
    }
    const [stamp] = await Promise.all([this.#readStamp(), removeLeftovers(cleanUp, this.#namespace)]);
    if (stamp.version !== slot.slot + 1) {
      throw new Failure(
        `${idOf(job)} is Complete, but ${stampId(this.#namespace)} ${describeStamp(stamp)}, not ${slot.slot + 1}`,
        {
          next: `Read its log: kubectl -n ${this.#namespace} logs job/${job.metadata.name}.`,
        },
      );
    }
    // The script may have installed or removed kinds.
    cluster.reader.rediscover();
    const faults = (await (await loadMigration(slot))?.delegation?.checkAfter(cluster.reader, subjectsOf(job))) ?? [];
    if (faults.length) {
      throw new Failure(`${idOf(job)} has stamped, but its work is not all there`, {
        details: faults.map(describeFinding),
        next: 'Mend these by hand first: the stamp has passed this migration, so no run repeats it.',
      });
    }
  }

  async #startJob({ migration, subjects }: Extract<Route, { mode: 'delegated' }>) {
    const { cluster } = this.run;
    const { image, slot } = this.step;
    if (!image) throw new Failure('it needs a Job now, which the plan that was shown did not have');
    const checks = await migration?.delegation?.checkBefore(cluster.reader);
    refuseIf(checks?.blockers ?? []);
    const skipEtcdSnapshot = await isEtcdSnapshotWaived(cluster.reader);
    const order = { namespace: this.#namespace, slot: slot.slot, image, skipEtcdSnapshot, subjects };
    await this.#open();
    await startJob(cluster, order);
    return jobFor(order);
  }

  async #readStamp(cluster = this.run.cluster): Promise<Stamp> {
    const stamp = await readStamp(cluster.reader, this.#namespace);
    this.run.report.stamp = stamp.version;
    return stamp;
  }

  /** Tells the operator of those that the preview did not have. */
  #addWarnings(warnings: readonly Finding[]): void {
    const shown = new Set([...this.step.warnings, ...this.outcome.warnings].map(describeFinding));
    for (const warning of warnings.map(describeFinding)) if (!shown.has(warning)) this.run.reporter.warn(warning);
    this.outcome.warnings = [...indexBy([...this.outcome.warnings, ...warnings], describeFinding).values()];
  }

  #open(): Promise<void> {
    const { slot, name } = this.step.slot;
    const { preview, by } = this.run;
    const at = new Date().toISOString();
    this.#entry = {
      slot,
      name,
      command: preview.command,
      by,
      at,
      result: 'started',
      created: 0,
      updated: 0,
      deleted: 0,
      warnings: [],
    };
    return this.#record(this.#entry, 'started');
  }

  async #record(entry: JournalEntry, result: JournalEntry['result']): Promise<void> {
    const { changes, warnings } = this.outcome;
    const made = (action: Change['action']) => changes.filter((change) => change.action === action).length;
    const counts = { created: made('create'), updated: made('update'), deleted: made('delete') };
    const warning = await record(this.run.cleanUp, this.#namespace, { ...entry, ...counts, result, warnings });
    if (warning) this.run.warn(warning);
  }
}
