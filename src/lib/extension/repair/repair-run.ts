// Carries a repair out, and waits until it has worked or failed.
import { formatDuration } from '../../base/duration.ts';
import { attempt, Failure, withAdvice } from '../../base/errors.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { notedHolder } from '../../flux/hold.ts';
import { answers } from '../../flux/request.ts';
import { ReleaseReader } from '../../health/release-reader.ts';
import { releaseStatusOf } from '../../health/release-status.ts';
import { RecordIndex } from '../../helm/record-index.ts';
import type { DecodedRecords } from '../../helm/record-store.ts';
import { newestOf } from '../../helm/revisions.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { type Observed, placeOf } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import type { Change, Stage } from '../../operation/change.ts';
import type { Run } from '../../operation/operation.ts';
import { type Decision, planOf } from '../../operation/plan.ts';
import { TerminalError, TimedOut } from '../../operation/until.ts';
import { type Finding, finding, Refusal } from '../../report/finding.ts';
import { editsRecord, examine, type Limits, type Permits } from './examine.ts';
import { isHeldByFlux } from './no-repair.ts';
import { expectationOf, NO_ANSWER, notRepaired, standingOf, type RepairVerdict, verdictOn } from './outcome.ts';
import { type Circumstances, newestLocal, planRepair, type RepairPlan } from './plan.ts';
import { heldByMigration, moved } from './refusals.ts';
import { ASK, EDIT, FORCE, HOLD, lastWriteOf, LIFT } from './stages.ts';
import { askFlux, holdStill, letRun } from './writes.ts';

export interface RepairOptions extends Permits, Limits {
  timeoutMs: number;
}

type Decide = (reader: Reader) => Promise<Decision>;

export class RepairRun {
  /** As last planned. */
  #plan: RepairPlan;
  #deadline = Infinity;
  readonly #decoded: DecodedRecords = new Map();

  constructor(
    private readonly run: Run,
    private readonly approved: RepairPlan,
    private readonly options: RepairOptions,
  ) {
    this.#plan = approved;
  }

  get #id(): string {
    return this.approved.examined.status.id;
  }

  async carryOut(): Promise<void> {
    const { repair, onlyLifts, blockers } = this.approved;
    if (onlyLifts) {
      await this.#lift(this.run, false);
      throw new Refusal('the repair is refused; only the suspension that an earlier one left was lifted', blockers);
    }
    if (repair === 'adopt') return this.#adopt();
    const asked = editsRecord(repair)
      ? await this.#editBehindBarrier()
      : await this.#writeAsPlanned(ASK, (plan) => ({ changes: lastWriteOf(plan, this.run.reader.now()) }));
    if (repair === 'orphan') await this.#awaitLetGo();
    else if (asked) await this.#awaitRepair(this.#plan, asked);
  }

  /** Gives the last change that it made. A write is planned again after a conflict, but not after a lost reply. */
  async #write(stage: Stage, decide: Decide, first?: Decision, run = this.run): Promise<Change | undefined> {
    const replan = (reader: Reader, replyLost: boolean) => (replyLost ? Promise.resolve({}) : decide(reader));
    const work = planOf(first ?? (await decide(run.reader)), replan);
    this.#deadline = Math.min(this.#deadline, performance.now() + this.options.timeoutMs);
    const [result] = await run.apply(stage, work);
    return result?.made.at(-1)?.change;
  }

  /** @blocker changed The HelmRelease is no longer as planned. */
  #changed(how: string): Finding {
    return finding('changed', this.#id, `${how} since the plan was made`);
  }

  /** Judges all again. `decide` sees only a plan that is still the approved one. */
  #afresh(decide: (plan: RepairPlan) => Decision, more: Partial<Circumstances> = {}): Decide {
    return async (reader) => {
      const { examined: before, state, repair } = this.approved;
      const examined = await examine(reader, before.status, this.options);
      if (examined?.release.metadata.uid !== before.release.metadata.uid)
        return { blockers: [this.#changed('it has been deleted')] };
      const plan = (this.#plan = await planRepair(examined, { ...this.options, ...more }));
      if (plan.state === 'healthy' && !plan.repair && !editsRecord(repair)) return {};
      const isSame = more.repair ? plan.state !== 'deleting' : plan.state === state;
      if (!isSame) return { blockers: [this.#changed(`its state has gone from ${state} to ${plan.state}`)] };
      const { blockers, warnings } = plan;
      return blockers.length ? { blockers } : { warnings, ...decide(plan) };
    };
  }

  /** Its first decision is the preview's, unless a prompt has stood open since. */
  #writeAsPlanned(stage: Stage, decide: (plan: RepairPlan) => Decision): Promise<Change | undefined> {
    return this.#write(stage, this.#afresh(decide), this.run.prompted ? undefined : decide(this.#plan));
  }

  async #adopt(): Promise<void> {
    await this.#writeAsPlanned(EDIT, ({ edits }) => ({ changes: edits }));
    const plan = this.#plan;
    if (!plan.repair) return;
    const ask = ({ examined: { release, status } }: RepairPlan) => ({
      changes: askFlux(release, this.run.reader.now(), status.stalled !== undefined),
    });
    // A retry may be at work by now, so any state will do.
    const asked = await this.#write(ASK, this.#afresh(ask, { repair: plan.forces ? 'force' : 'request' }), ask(plan));
    if (asked) await this.#awaitRepair(plan, asked);
  }

  async #editBehindBarrier(): Promise<Change | undefined> {
    const { run } = this;
    try {
      const hold = await this.#writeAsPlanned(HOLD, ({ examined }) => ({
        changes: holdStill(examined.release, run.reader.now()),
      }));
      if (!hold) throw new Error('the barrier sent no request');
      const { shard, suspended } = this.#plan.examined.status;
      await this.#awaitIdle(hold, shard);
      const edit = this.#afresh(
        ({ examined: { status, release }, edits }) => {
          if (!status.suspended) return { blockers: [this.#changed('somebody has resumed it')] };
          // The old shard may still run it.
          if (status.shard !== shard) return { blockers: [this.#changed('it has moved to another shard')] };
          return answers(release, hold) ? { changes: edits } : { blockers: [this.#changed('its request has gone')] };
        },
        { suspendedHere: !suspended },
      );
      // The wait may have been long.
      run.reader.rediscover();
      await this.#write(EDIT, edit);
    } catch (error) {
      const lifted = await attempt(this.#lift(run.cleanUp, false));
      throw lifted.ok ? error : this.#staysSuspended(error, [lifted.error.message]);
    }
    const lifted = await attempt(this.#lift(run.cleanUp, true));
    if (!lifted.ok) throw this.#staysSuspended(lifted.error, ['Its revision has been edited.']);
    return lifted.value;
  }

  #staysSuspended(error: unknown, details: readonly string[]): Failure {
    return withAdvice(error, {
      details: [...details, `${this.#id} stays suspended.`],
      next: 'Do not resume it by hand: the next repair takes up where this one ended.',
      commands: [kubectl(['cozy', 'extension', 'repair', placeOf(this.approved.examined.status), '--dry-run'])],
    });
  }

  /** Undefined if it is gone, or another object has its name. */
  async #reread(reader: Reader): Promise<Observed | undefined> {
    const { metadata } = this.approved.examined.release;
    const release = await find(reader, HelmRelease, metadata);
    return release?.metadata.uid === metadata.uid ? release : undefined;
  }

  /** A time-out is given back, since each wait tells it in its own words. */
  async #wait(what: string, pending: (reader: Reader) => Promise<string | undefined>): Promise<true | TimedOut> {
    const findings = async ({ reader }: { reader: Reader }) => {
      const missing = await pending(reader);
      return missing === undefined ? [] : [finding('pending', null, missing)];
    };
    const limits = { timeoutMs: Math.max(this.#deadline - performance.now(), 1) };
    const waited = await attempt(this.run.until(what, findings, limits));
    if (waited.ok) return true;
    if (waited.error instanceof TimedOut) return waited.error;
    throw waited.error;
  }

  /**
   * It also ends once the barrier no longer stands, which the next reading then refuses.
   * @blocker no-echo Flux did not answer in time.
   */
  async #awaitIdle(hold: Change, shard: string | undefined): Promise<void> {
    const waited = await this.#wait('Flux to stand still', async (reader) => {
      const release = await this.#reread(reader);
      const status = release && releaseStatusOf(release);
      const stands = release && status?.suspended && status.shard === shard;
      return stands && !answers(release, hold) ? 'it has not answered the request yet' : undefined;
    });
    if (!(waited instanceof TimedOut)) return;
    const message = `Flux has not answered within ${formatDuration(this.options.timeoutMs)}: ${NO_ANSWER}`;
    const unread = waited.pending.filter(({ reason }) => reason === 'unread').map((one) => one.message);
    throw new Refusal('the repair is refused, and no revision was edited', [
      finding('no-echo', this.#id, [message, ...unread].join('; ')),
    ]);
  }

  /** Ends the barrier. Unless the record has been edited, it takes back only a repair's own suspension. */
  #lift(run: Run, edited: boolean): Promise<Change | undefined> {
    const decide: Decide = async (reader) => {
      const release = await this.#reread(reader);
      if (!release && edited) throw new Failure(`${this.#id} has been deleted`);
      if (!release || (!edited && notedHolder(release) !== 'extension repair')) return {};
      const { suspended, storage, repairing } = releaseStatusOf(release);
      const unmigrated = this.#plan.blockers.filter(({ reason }) => reason === 'migrating');
      const [hold] = suspended ? [...heldByMigration(release), ...unmigrated, ...moved(release)] : [];
      if (hold) throw new Failure(`${this.#id}: ${hold.message}`);
      // Records that cannot be listed now are no reason to leave it suspended.
      const listNewest = async () => newestOf((await RecordIndex.read(reader, 'helm', storage)).revisionsOf(storage));
      const listed = storage.type === 'helm' ? await attempt(listNewest()) : undefined;
      const newest = listed?.ok ? listed.value?.revision : newestLocal(this.#plan.examined);
      return { changes: letRun(release, reader.now(), edited && this.options.resume && !repairing, newest) };
    };
    return this.#write(LIFT, decide, undefined, run);
  }

  async #awaitRepair(plan: RepairPlan, asked: Change): Promise<void> {
    const expected = expectationOf(plan, asked.object);
    // A first install whose conditions were lost needs both a request and a forced attempt.
    const mayForce = plan.state === 'hung' && plan.repair === 'request';
    const ends: readonly RepairVerdict[] = ['repaired', 'new-revision-failed', 'pass-failed'];
    const last = { verdict: 'unanswered' as RepairVerdict, standing: standingOf(plan.examined) };
    const waited = await this.#wait(`${placeOf(asked.object.metadata)} to be healthy`, async (reader) => {
      const release = await this.#reread(reader);
      if (!release) throw new TerminalError(`${this.#id} has been deleted`);
      const status = releaseStatusOf(release);
      const releases = new ReleaseReader(reader, {
        ...this.options,
        narrow: true,
        decode: 'deep',
        decoded: this.#decoded,
      });
      const health = await releases.health(status);
      if (health.error !== undefined) throw new Failure(health.error);
      const seen = { release, status, health, revisions: (await releases.stored(status)).revisions ?? [] };
      const verdict = verdictOn(seen, expected);
      const failed = seen.revisions.findLast((one) => one.revision > expected.above && one.status === 'failed');
      Object.assign(last, {
        verdict,
        standing: (status.phase !== 'failed' && failed?.description) || standingOf(seen),
      });
      if (ends.includes(verdict) || (mayForce && verdict === 'echoed')) return undefined;
      return verdict === 'unanswered' && health.state !== 'progressing' ? 'Flux has not answered yet' : last.standing;
    });
    if (last.verdict === 'repaired') return;
    if (waited === true && mayForce && last.verdict !== 'new-revision-failed') return this.#force();

    const { query } = this.approved.examined.reading;
    if (!(waited instanceof TimedOut))
      throw await notRepaired(this.run, query, `${this.#id} has failed again`, [last.standing]);
    throw await notRepaired(this.run, query, this.#tooLate('is not repaired'), [
      ...waited.pending.filter(({ reason }) => reason === 'unread').map(({ message }) => message),
      ...(last.verdict === 'unanswered' ? [`Flux has not answered the request: ${NO_ANSWER}.`] : []),
      last.standing,
    ]);
  }

  #tooLate(what: string): string {
    return `${this.#id} ${what} after ${formatDuration(this.options.timeoutMs)}`;
  }

  async #force(): Promise<void> {
    const decide = this.#afresh(
      ({ examined, state }) => ({
        changes: state === 'healthy' ? [] : askFlux(examined.release, this.run.reader.now(), true),
      }),
      { repair: 'force', resume: false },
    );
    const asked = await this.#write(FORCE, decide);
    if (asked) await this.#awaitRepair(this.#plan, asked);
  }

  async #awaitLetGo(): Promise<void> {
    const { status, revisions } = this.approved.examined;
    const waited = await this.#wait('Flux to let go', async (reader) => {
      const release = await this.#reread(reader);
      return release && isHeldByFlux(release) ? 'its finalizer is still there' : undefined;
    });
    if (waited instanceof TimedOut) {
      throw new Failure(this.#tooLate("still has Flux's finalizer"), {
        details: [...waited.details, `An uninstall may be running, or ${NO_ANSWER}.`],
        next: 'It stays suspended, and goes with the next pass of Flux.',
      });
    }
    if (status.storage.type === 'remote' || !revisions.length) return;
    const left = await attempt(RecordIndex.read(this.run.reader, 'helm', status.storage));
    if (!left.ok) this.run.warn(finding('unread', this.#id, `it may have been uninstalled: ${left.error.message}`));
    else if (!left.value.revisionsOf(status.storage).some((one) => one.status !== 'uninstalled'))
      this.run.warn(
        finding('uninstalled', this.#id, 'an uninstall that was running has ended, and deleted its objects'),
      );
  }
}
