// `platform upgrade`: its stages in order. Order is everything: no new chart may arrive before the stamp is at its target.
import { attempt, type Explanation, Failure, withAdvice } from '../../base/errors.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { PLATFORM_NAMESPACE } from '../../cozystack/platform.ts';
import { readStamp } from '../../cozystack/stamp.ts';
import { barrierLimits, Hold, isSuspended } from '../../flux/hold.ts';
import { PLATFORM_RELEASE_ID } from '../../health/arrival/releases.ts';
import { UPGRADE_LOCK } from '../../job/places.ts';
import { idOf } from '../../kube/objects.ts';
import type { SlotGuards } from '../../migrate/slot-run.ts';
import { readStartingPoint } from '../../migrate/starting-point.ts';
import type { Operation, Run } from '../../operation/operation.ts';
import { type Probe, TerminalError } from '../../operation/until.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { takeBaseline } from '../baseline/save.ts';
import { describeRestraints, isRestrained, readRestraints } from '../restraints.ts';
import { liftAbandoned } from './abandoned.ts';
import { type UpgradeAgenda, type PlannedUpgrade, type UpgradeReport, upgradeReport } from './agenda.ts';
import { attach, forgetUpgrade, readBaseline } from './attachments.ts';
import { catchUp } from './catch-up.ts';
import { awaitFetch } from './fetch.ts';
import { Freezer } from './freezer.ts';
import { foreignSuspension, havePackagesMoved, platformHold } from './hold.ts';
import { requireOperator, whyNotAsked } from './installer/installer.ts';
import { migrate } from './migrations.ts';
import { recheckDiff } from './new-charts.ts';
import { isSameRelease, operatorSpecOf } from './operator-spec.ts';
import { previewUpgrade } from './preview.ts';
import { ReleaseHolds, renderersOf } from './release-holds.ts';
import type { UpgradeRequest } from './request.ts';
import { Rollout } from './rollout.ts';
import { comesBefore, type UpgradeStage } from './stages.ts';
import type { StoredUpgrade, UpgradeState } from './state.ts';
import { verify } from './verify.ts';
import { endingView, stepAfter } from './views/ending.ts';
import { outcomeOf, stopAdvice, wayBackLine } from './views/standing.ts';

/** Ends a wait: charts are meeting objects that are not migrated, so nothing else matters now. */
class LetInEarly extends TerminalError {}

class Upgrade {
  readonly #hold: Hold;
  readonly #stored: StoredUpgrade;
  readonly #freezer: Freezer;
  readonly #releaseHolds: ReleaseHolds;
  #isReleased = false;

  constructor(
    private readonly run: Run,
    private readonly request: UpgradeRequest,
    private readonly agenda: UpgradeAgenda,
    private readonly plan: PlannedUpgrade,
  ) {
    this.#stored = plan.stored;
    this.#hold = platformHold(plan.state.held !== undefined);
    this.#freezer = new Freezer(run, plan.stored);
    this.#releaseHolds = new ReleaseHolds(run, plan.stored, request.timeoutMs);
  }

  get #state(): UpgradeState {
    return this.#stored.current;
  }

  async carryOut(): Promise<void> {
    try {
      await this.#goThroughStages();
    } catch (error) {
      throw withAdvice(error, { details: await this.#whoStays() });
    } finally {
      this.plan.last = this.#stored.value ?? this.plan.last;
    }
    for (const line of await this.#whoStays()) this.run.reporter.note(line);
  }

  /** For a run that stops before the end. */
  async #whoStays(): Promise<string[]> {
    const { run, agenda } = this;
    const { mayBeFrozen = false, renderers, waves, stage } = this.#stored.value ?? {};
    if (run.hasLostLock || stage === 'verify' || !(mayBeFrozen || renderers?.length || waves)) return [];
    const read = await attempt(readRestraints(run.cleanUp.reader, mayBeFrozen));
    if (!read.ok) return ['Tenants may stay frozen or held until the upgrade goes on: "platform status" names them.'];
    agenda.restraints = read.value;
    return isRestrained(read.value)
      ? ['Until the upgrade goes on:', ...describeRestraints(read.value).map((line) => `  ${line}`)]
      : [];
  }

  async #goThroughStages(): Promise<void> {
    const { run, plan } = this;
    const stored = this.#stored;
    await stored.adopt(run);
    if (stored.value) await stored.save(run, { ...plan.state, ...(plan.state.stage === 'abort' && { stage: 'hold' }) });
    await this.agenda.stages.carryOut(run, {
      stages: {
        check: () => this.#check(),
        hold: () => this.#holdPlatform(),
        installer: () => this.#installer(),
        fetch: () => this.#fetch(),
        migrate: () => this.#migrate(),
        release: () => this.#release(),
        rollout: () => this.#rollOut(),
        verify: () => this.#verify(),
      },
      advance: async (stage) => {
        if (comesBefore(this.#state.stage, stage)) await stored.update(run, { stage });
      },
      outcomeOf: (stage) => outcomeOf(stage, plan.state),
      remarkAfter: (stage) => (stage === 'check' || stage === 'release' ? wayBackLine(this.#state) : undefined),
      adviceAt: (stage) => this.#adviceAt(stage),
    });
  }

  get #wasReleasedBefore(): boolean {
    return !this.agenda.stages.todo.includes('hold');
  }

  #adviceAt(stage: UpgradeStage): Explanation {
    const state = this.#stored.value;
    // After a lost lock, another run may have taken the upgrade anywhere.
    if (!state || this.run.hasLostLock) return {};
    // Whether or not that could be noted, the way back has ended.
    const isAhead = this.#isReleased && state.stage === 'release';
    return stopAdvice(
      isAhead ? { ...state, stage: 'rollout' } : state,
      stage,
      this.plan.migrations.stamp,
      this.request,
    );
  }

  /** The checks were the preview. What is left is to note how things stand. */
  async #check(): Promise<void> {
    const { run, plan } = this;
    const { state } = plan;
    run.reporter.progress('Saving a baseline');
    if (!isSameRelease(operatorSpecOf(await requireOperator(run.reader)), state.before))
      throw new Failure('the operator has changed since the plan was shown', { next: 'Run the command again.' });
    const baseline = await takeBaseline(run.reader, state.from);
    const retired = new Set(plan.retired);
    const objects = baseline.objects.filter(({ object }) => !retired.has(object));
    const { unsure = [] } = this.agenda.diff ?? {};
    const parts = {
      baseline: await attach(run, 'baseline', { ...baseline, objects }),
      ...(unsure.length > 0 && { unsure: await attach(run, 'unsure', unsure) }),
    };
    const suspended = await run.reader.collect(HelmRelease, {}, (one) => (isSuspended(one) ? idOf(one) : undefined));
    await this.#stored.save(run, { ...state, stage: 'hold', suspended, parts });
  }

  async #holdPlatform(): Promise<void> {
    const { run } = this;
    await this.#secure();
    // Once a migration has run, any later revision is an obstacle to undoing it.
    if (this.#state.operations.length) return;
    await this.#stored.update(run, {
      held: await readStartingPoint(run.reader, PLATFORM_NAMESPACE, this.#state.stamp),
    });
  }

  async #installer(): Promise<void> {
    const { run, plan, request } = this;
    if (!plan.installer) return;
    // A killed helm is looked for only at this stage.
    await this.#stored.update(run, { stage: 'installer' });
    await plan.installer.carryOut(run, this.#stored);
    const state = this.#state;
    const probe: Probe = async ({ signal, reader }) => [
      ...(await this.#held(run.within(signal))),
      ...(await whyNotAsked(reader, state)),
    ];
    const limits = { timeoutMs: request.timeoutMs, details: () => [wayBackLine(state)] };
    await this.#unlessLetIn(() => run.until('the installer', probe, limits));
  }

  #fetch(): Promise<void> {
    const state = this.#state;
    const besides = async (round: Run) => [...(await this.#held(round)), ...(await whyNotAsked(round.reader, state))];
    const fetching = { release: state.to, timeoutMs: this.request.timeoutMs, besides, wayBack: wayBackLine(state) };
    return this.#unlessLetIn(() => awaitFetch(this.run, fetching));
  }

  get #slotGuards(): SlotGuards {
    return {
      beforeEach: () => this.#secure(),
      beforeChanges: async (changes) => {
        await this.#freezer.raise(false);
        return this.#releaseHolds.holdRenderers(renderersOf(changes));
      },
      beforeJob: () => this.#freezer.raise(true),
    };
  }

  async #migrate(): Promise<'skipped' | undefined> {
    const { run, plan } = this;
    const { migrations } = this.#state;
    // A Job that an earlier run has started must not meet the whole freeze.
    const isScriptNext = migrations === 'hook' || plan.migrations.steps[0]?.mode === 'delegated';
    await this.#freezer.raise(isScriptNext);
    await this.#releaseHolds.holdRenderers(plan.renderers);
    if (migrations === 'plugin') await migrate(run, plan.migrations, this.#stored, this.#slotGuards);
    await this.#freezer.raise(migrations === 'hook');
    await this.#releaseHolds.holdAll();
    return migrations === 'plugin' ? undefined : 'skipped';
  }

  /** Migrations can take an hour, and resuming is safe only if all that was found before them still holds. */
  async #makeReady(): Promise<void> {
    const { run, plan, request } = this;
    if (plan.migrations.steps.length || this.#state.waves) await this.#fetch();
    plan.caughtUp = await catchUp(run, request, this.#stored, this.#slotGuards);
    if (plan.caughtUp.length) {
      await this.#freezer.raise(this.#state.migrations === 'hook');
      await this.#releaseHolds.holdAll();
    }
    const isRechecked = await recheckDiff(run, request, this.#state);
    if (plan.caughtUp.length || isRechecked) await this.#fetch();
  }

  async #rollOut(): Promise<'paused' | undefined> {
    const { run, request } = this;
    const baseline = await readBaseline(run.reader, this.#state);
    return new Rollout(run, request, this.#stored, this.#freezer, baseline, this.#wasReleasedBefore).carryOut();
  }

  async #release(): Promise<void> {
    if (!this.#wasReleasedBefore) await this.#makeReady();
    // Only the way back needs the copy, and that ends here.
    this.run.copyRecord(undefined);
    await this.#hold.lift(this.run, foreignSuspension);
    this.#isReleased = true;
  }

  async #verify(): Promise<void> {
    this.agenda.verification = await verify(this.run, this.request, this.#state);
    this.plan.last = this.#state;
    await forgetUpgrade(this.run, this.#stored);
  }

  #secure(): Promise<void> {
    const { run, request } = this;
    const probe: Probe = ({ signal }) => this.#held(run.within(signal));
    return this.#unlessLetIn(() => run.until('the platform to stand still', probe, barrierLimits(request.timeoutMs)));
  }

  /** What is missing of the hold. With the stamp at its target, or migrations left to the hook, early charts lose nothing. */
  async #held(round: Run): Promise<Finding[]> {
    const pending = await this.#hold.pending(round);
    const { target } = this.#state;
    if (target === undefined || !(await havePackagesMoved(round.reader, this.#state))) return pending;
    const { version } = await readStamp(round.reader, PLATFORM_NAMESPACE);
    if ((version ?? 0) >= target) return pending;
    throw new LetInEarly(
      `something let the new charts in while the stamp is at ${version ?? 'nothing'}, not ${target}`,
    );
  }

  /** @warning let-in-early Something let the charts in. The upgrade migrates at once, with no way back. */
  async #unlessLetIn(wait: () => Promise<void>): Promise<void> {
    try {
      await wait();
    } catch (error) {
      if (!(error instanceof LetInEarly)) throw error;
      if (this.#state.letInEarly) return;
      this.run.warn(finding('let-in-early', PLATFORM_RELEASE_ID, `${error.message}, so the migrations come at once`));
      await this.#stored.update(this.run, { letInEarly: true });
    }
  }
}

export function platformUpgrade(request: UpgradeRequest): Operation<UpgradeAgenda, UpgradeReport> {
  return {
    lock: UPGRADE_LOCK,
    needsRecord: true,
    preview: (reader, reporter) => previewUpgrade(reader, request, reporter),
    async carryOut(run, agenda) {
      if (agenda.abandoned) await liftAbandoned(run, agenda.abandoned);
      if (agenda.plan) await new Upgrade(run, request, agenda, agenda.plan).carryOut();
    },
    result: upgradeReport,
    view: (report, agenda, _, wide) => endingView(report, agenda, wide),
    nextStep: (agenda, account) => stepAfter(agenda, account, request),
    needsAttention: ({ verification }) => Boolean(verification?.damage.length),
  };
}
