// The one way through for every command that writes: preview, show, check, ask, lock, carry out, report.
import { attempt, EXIT, type ExitCode, Failure, Interrupted, UsageError, withAdvice } from '../base/errors.ts';
import { Cluster, type ReadableCluster } from '../kube/cluster.ts';
import { finding, Refusal, refusal } from '../report/finding.ts';
import { dryRunView, warningsView } from '../report/findings-view.ts';
import type { Hide } from '../report/mask.ts';
import { type Block, nextStepView } from '../report/text.ts';
import { type CommonFields, Ledger } from './account.ts';
import { Approval } from './approval.ts';
import { backupFolder, isBackedUp, whyUnwritable } from './backup.ts';
import { isBookkeeping } from './change.ts';
import { Consent, type Operator, SAVE_ANOTHER } from './consent.ts';
import { Lock } from './lock.ts';
import type { Operation, Preview } from './operation.ts';
import { approvalFrom, type PlanFiles, requireSameOptions, savePlan } from './plan-files.ts';
import { afterRunView, previewView } from './preview-view.ts';
import { readClusterId, recordsFolder } from './record/place.ts';
import { Recorder } from './record/recorder.ts';
import { LiveRun, type Session } from './run.ts';
import { digestsWith, newSalt, summarise } from './summary.ts';
import { type Denial, tryOnServer } from './trial.ts';

export interface Settings extends PlanFiles {
  dryRun: false | 'client' | 'server';
  yes: boolean;
  backupDir: string | undefined;
}

export interface Audience extends Operator {
  /** A view as it would be printed to a file. */
  linesOf(view: readonly Block[]): string[];
  /** Prints the result: as a document, or as its view. */
  report(result: unknown, view: () => readonly Block[]): void;
}

export class Runner<Agenda, Result extends CommonFields> {
  readonly #ledger: Ledger;
  readonly #lock: Lock | undefined;
  /** Set as soon as there is something to report. */
  #previewed: Pick<Preview<Agenda>, 'agenda' | 'wayBack'> | undefined;
  #excludedBy: Preview<Agenda>['excludedBy'];
  #started = false;

  constructor(
    private readonly cluster: ReadableCluster,
    private readonly operation: Operation<Agenda, Result>,
    private readonly settings: Settings,
    private readonly audience: Audience,
  ) {
    this.#ledger = new Ledger(settings.dryRun !== false);
    this.#lock = operation.lock && new Lock(operation.lock);
  }

  /** On a snapshot, only a plain dry run gets this far. */
  get #live(): Cluster {
    if (this.cluster instanceof Cluster) return this.cluster;
    throw new UsageError('this needs the live cluster');
  }

  async run(): Promise<ExitCode> {
    const ledger = this.#ledger;
    try {
      // The preview's objects live only inside this call.
      const approved = await this.#obtainConsent();
      if (approved) await this.#carryOut(approved.session, approved.agenda);
      if (ledger.dryRun) return ledger.common.blockers.length ? EXIT.attention : EXIT.done;
      return this.#previewed && this.operation.needsAttention?.(this.#previewed.agenda) ? EXIT.attention : EXIT.done;
    } catch (error) {
      throw error instanceof Interrupted && !this.#started
        ? withAdvice(error, { details: ['Nothing was changed.'] })
        : error;
    } finally {
      this.#report();
    }
  }

  /** Undefined if the command ends well without writing. */
  async #obtainConsent(): Promise<{ session: Session; agenda: Agenda } | undefined> {
    const { cluster, operation, settings } = this;
    const { context, server } = cluster.identity;
    const audience = {
      ...this.audience,
      ask: (question: string) => this.audience.ask(`${context ?? server}: ${question}`),
    };
    const ledger = this.#ledger;
    const fromPlan = await approvalFrom(settings, cluster.reader);
    const approval = fromPlan ?? new Approval(digestsWith(newSalt()));
    const consent = new Consent(fromPlan ? 'plan' : settings.yes ? 'yes' : 'prompt', approval, audience);
    if (!settings.dryRun) await this.#lock?.outwaitChild(this.#live, audience.reporter);
    let preview = await operation.preview(cluster.reader, audience.reporter);
    if (preview.question !== undefined) ledger.addBlockers((await preview.excludedBy?.(cluster.reader)) ?? []);
    requireSameOptions(settings, preview);
    this.#adopt(preview, approval.hide);
    const view = previewView(cluster.identity, preview, audience.wide);
    audience.show(view);
    await savePlan(settings, cluster.reader, preview, ledger.common, () => audience.linesOf(view));
    if (settings.savePlan) audience.show([`The plan is saved in ${settings.savePlan.file}.`]);

    if (fromPlan) ledger.addBlockers(preview.stages.flatMap((planned) => consent.unapproved(planned)));
    if (preview.question !== undefined) await this.#checkLock();
    if (settings.dryRun) return this.#endDryRun(preview).then(() => undefined);
    this.#refuseIfBlocked(preview);
    if (preview.question !== undefined && consent.source === 'prompt') {
      if (!audience.canBeAsked)
        throw new UsageError('there is no terminal to ask on, so nothing was changed', {
          next: 'Pass --yes to carry this plan out.',
        });
      if (preview.choose) this.#adopt((preview = await preview.choose()), approval.hide);
    }
    if (preview.question === undefined) {
      ledger.state = 'nothing';
      return undefined;
    }

    const clusterId = await this.#checkStorage(preview);
    this.#refuseIfBlocked(preview);
    const denials = await this.#try(preview);
    const goesOn = preview.stages.every(({ stage }) => stage.keepGoing);
    if (!goesOn) this.#refuseIfBlocked(preview, denials[0]?.error);
    if (consent.source === 'prompt' && !(await audience.ask(preview.question)))
      throw new Failure('not confirmed, so nothing was changed');
    if (!fromPlan) {
      for (const { summary } of ledger.plan) approval.addChange(summary);
      for (const action of preview.stages.flatMap(({ actions = [] }) => actions)) approval.addAction(action);
    }

    const by = await this.#userName();
    const folder = backupFolder(settings.backupDir);
    const header = { command: settings.command, by, wayBack: preview.wayBack, about: preview.about ?? {} };
    const recorder =
      clusterId === undefined ? undefined : new Recorder(recordsFolder(folder), { ...header, cluster: clusterId });
    const session = {
      cluster: this.#live,
      reporter: audience.reporter,
      ledger,
      consent,
      by,
      backupFolder: folder,
      recorder,
      lock: this.#lock,
      denials,
      batches: 0,
    };
    return { session, agenda: preview.agenda };
  }

  #adopt({ agenda, stages, blockers, warnings, wayBack, excludedBy }: Preview<Agenda>, hide: Hide): void {
    const ledger = this.#ledger;
    this.#previewed = { agenda, wayBack };
    this.#excludedBy = excludedBy;
    ledger.plan = stages.flatMap(({ stage, changes = [] }) =>
      changes
        .filter(({ object }) => !isBookkeeping(object))
        .map((change) => ({ stage, summary: summarise(change, hide) })),
    );
    ledger.addBlockers(blockers);
    for (const warning of warnings) ledger.addWarning(warning);
  }

  async #checkLock(): Promise<void> {
    const { blockers } = this.#ledger.common;
    const held = (await this.#lock?.blockers(this.cluster.reader)) ?? [];
    const isWorthWaiting = held.length && !blockers.length && !this.settings.dryRun;
    if (isWorthWaiting && (await this.#lock?.outwaitFutureDate(this.#live, this.audience.reporter))) return;
    this.#ledger.addBlockers(held);
  }

  /**
   * Finds out before anything is suspended whether backups and a record can be kept. Gives the cluster's identity if so.
   * @blocker backup-dir No backup can be saved.
   */
  async #checkStorage({ stages }: Preview<Agenda>): Promise<string | undefined> {
    const ledger = this.#ledger;
    const { needsRecord = false } = this.operation;
    const folder = backupFolder(this.settings.backupDir);
    const unwritable = await whyUnwritable(recordsFolder(folder), ledger.dryRun);
    if (!unwritable) return ledger.dryRun ? undefined : readClusterId(this.cluster.reader);
    const backsUp = stages.some(({ stage, changes = [] }) => changes.some((change) => isBackedUp(stage, change)));
    const loss = backsUp ? 'no backup can be saved' : 'no record can be kept';
    const problem = finding(
      'backup-dir',
      null,
      `${loss} in ${folder} (${unwritable}); pass another folder with --backup-dir`,
    );
    if (needsRecord || (backsUp && !ledger.dryRun)) ledger.addBlockers([problem]);
    else if (ledger.addWarning(problem)) this.audience.reporter.printAside(warningsView([problem], true));
    return undefined;
  }

  async #try(preview: Preview<Agenda>): Promise<Denial[]> {
    this.audience.reporter.progress('Trying the plan on the server');
    const changes = preview.stages.flatMap(({ changes: planned = [] }) => planned);
    const denials = await tryOnServer(this.#live.writer, changes, this.settings.dryRun === 'server');
    this.#ledger.addBlockers(denials.map(({ blocker }) => blocker));
    this.#ledger.addBlockers((await preview.tryActions?.(this.#live.writer.dryRun())) ?? []);
    return denials;
  }

  async #endDryRun(preview: Preview<Agenda>): Promise<void> {
    const { blockers } = this.#ledger.common;
    if (preview.question !== undefined) {
      // Whoever has a snapshot is not the one who will keep the backups.
      if (this.cluster instanceof Cluster) await this.#checkStorage(preview);
      if (this.settings.dryRun === 'server') await this.#try(preview);
    }
    this.#ledger.state = blockers.length ? 'refused' : preview.question === undefined ? 'nothing' : 'planned';
    if (this.#ledger.state === 'nothing') return;
    const remedy = blockers.length ? this.#remedy(preview) : undefined;
    this.audience.show([...dryRunView(blockers), ...(remedy ? nextStepView(remedy) : [])]);
  }

  #remedy({ blockers, remedy }: Preview<Agenda>) {
    if (blockers.length) return remedy;
    return this.#ledger.common.blockers.some(({ reason }) => reason === 'unapproved') ? SAVE_ANOTHER : undefined;
  }

  #refuseIfBlocked(preview: Preview<Agenda>, cause?: Failure): void {
    const { blockers } = this.#ledger.common;
    if (!blockers.length) return;
    this.#ledger.state = 'refused';
    throw refusal(blockers, cause?.next ? { next: cause.next, commands: cause.commands } : this.#remedy(preview));
  }

  async #userName(): Promise<string> {
    // Servers before Kubernetes 1.28 cannot say.
    const review = await attempt(this.#live.writer.userName());
    return (review.ok ? review.value : undefined) ?? this.cluster.identity.user;
  }

  async #carryOut(session: Session, agenda: Agenda): Promise<void> {
    const { cluster, ledger, recorder, lock } = session;
    const run = LiveRun.start(session);
    let ending: Parameters<Recorder['end']>[0] = 'done';
    this.#started = true;
    // The prompt may have been open for long.
    if (run.prompted || lock) cluster.reader.rediscover();
    try {
      await lock?.acquire(cluster);
      run.refuseIf((await this.#excludedBy?.(run.reader)) ?? []);
      // As a closure of the preview, it would keep every planned object in memory for the whole run.
      this.#excludedBy = undefined;
      await this.operation.carryOut(run, agenda);
    } catch (error) {
      ending = error instanceof Interrupted ? 'interrupted' : 'failed';
      ledger.addBlockers(Refusal.behind(error)?.blockers ?? []);
      const isUnexplained = error instanceof Interrupted && !error.next;
      throw isUnexplained
        ? withAdvice(error, { next: 'What was written stays. Run the command again to finish.' })
        : error;
    } finally {
      ledger.state = ending === 'done' ? 'done' : 'failed';
      const unrecorded = recorder?.end(ending);
      if (unrecorded) run.warn(finding('no-record', null, unrecorded.message));
      ledger.common.operation = recorder?.id ?? null;
      // A copy that lacks the last outcomes is still whole: those writes count as ones that may have happened.
      if (session.recordCopy && !run.hasLostLock) await attempt(run.cleanUp.openRecord());
      const released = lock && (await attempt(lock.release(cluster.forCleanUp())));
      if (released && !released.ok)
        run.warn(finding('lock', null, `the lock was not deleted, and expires by itself: ${released.error.message}`));
    }
  }

  #report(): void {
    if (!this.#previewed) return;
    const { operation, audience } = this;
    const { agenda, wayBack } = this.#previewed;
    const ledger = this.#ledger;
    const result = operation.result(agenda, ledger);
    audience.report(result, () => (this.#started ? operation.view(result, agenda, ledger, audience.wide) : []));
    audience.reporter.printAside(afterRunView(ledger, this.settings.backupDir, wayBack));
    const next = operation.nextStep?.(agenda, ledger);
    if (next) audience.reporter.printAside(nextStepView(next));
  }
}
