// The stage `rollout`: the platform, and then one wave after another. Every reading also lifts the holds and the freeze
// that are no longer needed, so a run that was killed leaves nothing that the next one would not do.
import { formatAge, formatDuration } from '../../base/duration.ts';
import { type NextStep, withAdvice } from '../../base/errors.ts';
import { poll } from '../../base/poll.ts';
import { count, someOf } from '../../base/words.ts';
import { HelmRelease, MachineDeployment } from '../../cozystack/kinds.ts';
import { whyView } from '../../extension/views/why.ts';
import { explainReleases } from '../../extension/why.ts';
import { Layers } from '../../health/arrival/index.ts';
import { type Layer, layerOf } from '../../health/arrival/layer.ts';
import {
  HELD,
  readReleaseProgress,
  type ReleaseProgress,
  type ReleasesOptions,
} from '../../health/arrival/releases.ts';
import { waitForWindow } from '../../job/window.ts';
import { idOf, parseId, placeOf } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import type { Run } from '../../operation/operation.ts';
import { type Probe, TerminalError, TimedOut } from '../../operation/until.ts';
import { describeFinding, type Finding, finding } from '../../report/finding.ts';
import { cutList } from '../../report/findings-view.ts';
import { good, nextStepView, plain, strong } from '../../report/text.ts';
import type { Baseline } from '../baseline/objects.ts';
import { BrokenApps } from './broken-apps.ts';
import { findEdits } from './edits.ts';
import type { Freezer } from './freezer.ts';
import { HookWatch } from './hook-watch.ts';
import { whyNotAsked } from './installer/installer.ts';
import { LayerWait, PullRetries } from './layer-wait.ts';
import { holdAtOnce, liftHolds } from './release-holds.ts';
import type { UpgradeRequest } from './request.ts';
import { isBeingReplaced, RolloutStanding } from './rollout-standing.ts';
import type { StoredUpgrade } from './state.ts';
import { goOnLine, wayBackLine } from './views/standing.ts';
import { DEFAULT_SOAK_MS, isWaiting, type Wave, waitingTenants } from './waves.ts';

const WHY_MS = 60_000;

class TooManyBroken extends TerminalError {}

/** The root causes of these releases. */
async function showWhy(run: Run, ids: ReadonlySet<string>): Promise<void> {
  if (!ids.size) return;
  run.reporter.progress('Looking for the root causes');
  const limit = { timeoutMs: WHY_MS, intervalMs: WHY_MS, signal: run.cluster.signal };
  const why = await poll(limit, (signal) => explainReleases(run.within(signal).reader, ids));
  run.reporter.endProgress();
  if (why?.report.roots.length) run.reporter.printAside(['', ...whyView(why, false), '']);
  const unread = why ? why.failure?.message : 'no answer came in time';
  if (unread) run.reporter.warn(`not all root causes could be read: ${unread}`);
}

export class Rollout {
  readonly #options: ReleasesOptions & { excused: ReadonlySet<string> };
  readonly #known: ReadonlySet<string>;
  readonly #broken: BrokenApps;
  readonly #retries = new PullRetries();
  readonly #hook: HookWatch;
  readonly #wait: LayerWait;
  /** The ids of the releases that should be held, as of the last reading. */
  #held: ReadonlySet<string>;
  #standing: RolloutStanding | undefined;
  /** For a wait in which only failed apps are left. */
  #offer: NextStep | undefined;

  /** `resumed`: an earlier run has let the charts in. */
  constructor(
    private readonly run: Run,
    private readonly request: UpgradeRequest,
    private readonly stored: StoredUpgrade,
    private readonly freezer: Freezer,
    { objects }: Baseline,
    resumed: boolean,
  ) {
    const state = stored.current;
    const excused = new Set(objects.flatMap(({ object, healthy }) => (healthy ? [] : [object])));
    this.#options = { excused, suspendedBefore: excused, decoded: new Map() };
    this.#known = new Set(objects.map(({ object }) => object));
    this.#broken = new BrokenApps(objects);
    this.#hook = new HookWatch(request.backupFolder, state.oldHook, resumed);
    this.#wait = new LayerWait(run, wayBackLine(state));
    const waiting = waitingTenants(state.waves);
    const ofWaves = [...this.#known].filter((id) => {
      const { kind, namespace = '' } = parseId(id);
      return kind === HelmRelease.kind && waiting.has(namespace) && !excused.has(id);
    });
    this.#held = new Set([...(state.renderers ?? []), ...ofWaves]);
  }

  get #waves(): readonly Wave[] {
    return this.stored.current.waves ?? [];
  }

  async carryOut(): Promise<'paused' | undefined> {
    const { run, stored } = this;
    try {
      if ((await this.#goThroughWaves()) === 'paused') return 'paused';
    } catch (error) {
      if (!(error instanceof TooManyBroken) && !this.#wait.hasTimedOut && !(error instanceof TimedOut)) throw error;
      const open = this.#waves.findLastIndex(({ started, result }) => started && result !== 'done');
      await this.#noteWave(open, { result: 'failed' });
      const awaited = this.#standing?.awaited.map(({ status }) => status.id) ?? [];
      await showWhy(run, new Set([...this.#broken.releases(), ...awaited]));
      throw this.#offer ? withAdvice(error, this.#offer) : error;
    }
    // Those that something else resumed still have the notes.
    if (this.#standing?.releases.some(({ wasHeld }) => wasHeld)) await liftHolds(run);
    await this.freezer.end();
    const broken = [...this.#broken.all.keys()];
    if (broken.length) await stored.update(run, { broken });
    for (const { leftBehind } of this.#standing?.releases ?? []) if (leftBehind) run.warn(leftBehind);
    return undefined;
  }

  async #goThroughWaves(): Promise<'paused' | undefined> {
    const { run, request, stored } = this;
    const next = this.#waves.find(({ result }) => result !== 'done');
    if (!next?.started) await this.#arrive(this.#waves.length ? 'the platform' : `${stored.current.to} to arrive`);
    // What the earlier waves left has to be judged before another begins, unless this run has just done so.
    let isJudged = this.#waves.every(({ started }) => !started);
    for (const [index, { tenants, started, result }] of this.#waves.entries()) {
      if (result === 'done') continue;
      const name = `wave ${index + 1} of ${this.#waves.length}`;
      if (!started) {
        if (tenants.includes(request.waves.pauseBefore ?? '')) return 'paused';
        if (await waitForWindow(run, request.windows, name)) isJudged = false;
        if (!isJudged) await this.#arrive('the platform').then(() => this.#soak('the earlier waves', 0, []));
      }
      const begun = performance.now();
      await this.#noteWave(index, { started: started ?? new Date(run.reader.now()).toISOString(), result: undefined });
      run.reporter.note(['      ', strong(`${name}:`), ` ${someOf(tenants)}`]);
      // The reading that let it begin has found every chart built.
      if (!started && this.#standing) await this.#tendHolds(run, this.#standing, () => true);
      await this.#arrive(name, tenants);
      // From here on its tenants edit as they like.
      for (const edit of await findEdits(run.reader, stored.current, (one) => tenants.includes(one))) run.warn(edit);
      await this.#soak(name, stored.current.soakMs ?? DEFAULT_SOAK_MS, tenants);
      await this.#noteWave(index, { result: 'done' });
      const broken = this.#waves[index]?.broken?.length;
      const casualties = broken ? `, with ${count(broken, 'broken app')}` : '';
      run.reporter.note([`      ${name}: `, good('done'), ` in ${formatAge(performance.now() - begun)}${casualties}`]);
      isJudged = true;
    }
    return undefined;
  }

  /** Also notes what is broken in each wave. */
  async #noteWave(index: number, changes: Partial<Wave>): Promise<void> {
    if (!this.#waves.length) return;
    const broken = this.#standing && this.#broken.byTenant();
    const waves = this.#waves.map((wave, at) => ({
      ...wave,
      ...(broken && wave.started && { broken: wave.tenants.flatMap((tenant) => broken.get(tenant) ?? []) }),
      ...(at === index && changes),
    }));
    await this.stored.update(this.run, { waves });
  }

  #stand(releases: readonly ReleaseProgress[]): RolloutStanding {
    // What a tenant has ordered since its wave is no concern of the upgrade.
    const done = this.#waves.filter(({ result }) => result === 'done');
    const [past, casualties] = [
      new Set(done.flatMap(({ tenants }) => tenants)),
      done.flatMap(({ broken = [] }) => broken),
    ];
    const isNew = ({ status: { id, namespace = '' }, pending }: ReleaseProgress) =>
      past.has(namespace) && pending?.reason !== HELD && !this.#known.has(id) && !casualties.includes(id);
    const relevant = releases.map((release) => (isNew(release) ? { ...release, pending: undefined } : release));
    this.#standing = new RolloutStanding(relevant, waitingTenants(this.#waves));
    this.#broken.noteFailures(this.#standing);
    return this.#standing;
  }

  /** Until the platform and the waves that have begun run their new charts. `tenants` are those of the latest. */
  async #arrive(what: string, tenants: readonly string[] = []): Promise<void> {
    const { run, request, stored } = this;
    // Watches lag behind each other, so a tenant thaws only once two readings in a row allow it.
    let unfinished: ReadonlySet<string> | undefined;
    await this.#wait.until(what, request.timeoutMs, async (round, reader) => {
      await this.#hook.look(round);
      const others = await whyNotAsked(reader, stored.current);
      const look = new Layers(reader, this.#options);
      const before = await look.beforeReleases(request.table);
      const all = await look.releases();
      const standing = this.#stand(await look.releaseProgress());
      if (before.some(({ pending }) => pending.some(({ failed, reason }) => failed && reason === 'not-fetched'))) {
        await this.#retries.askIfDue(round, await look.platformSource());
        await this.#retries.askIfDue(round, await look.packagesSource());
      }
      const holds = ({ layer, done }: Layer) => done || layer === 'artifacts';
      const isLetIn = !others.length && before.every(holds);
      const isBuilt = isLetIn && before.every(({ done }) => done);
      const charts = isLetIn && !isBuilt ? await look.builtCharts() : undefined;
      await this.#tendHolds(round, standing, ({ status: { source } }) =>
        source && charts ? charts.has(placeOf(source)) : isBuilt,
      );
      // The hook's scripts have run once the platform has moved the packages.
      const mayScriptsRun = stored.current.migrations === 'hook' && !isLetIn;
      const earlier = unfinished;
      unfinished = isBuilt ? standing.unfinishedTenants() : undefined;
      await this.freezer.narrow(round, earlier && unfinished && new Set([...earlier, ...unfinished]), mayScriptsRun);
      if (isBuilt && stored.current.renderers?.length) await stored.update(round, { renderers: [] });

      const missing = all.pending.filter(({ reason }) => reason === 'missing');
      const isAwaiting = !isBuilt || missing.length + standing.awaited.length > 0;
      const pools = isAwaiting ? [] : await this.#poolsBeingReplaced(round, reader, standing, tenants);
      const isOver = this.#broken.all.size > request.maxBroken;
      if (isOver && !isAwaiting) {
        // The run may end here, and a tenant must be able to mend its app.
        await this.freezer.narrow(round, unfinished, false);
        this.#actOnBroken();
      } else this.#offer = undefined;
      const open = [...standing.awaited, ...(isOver ? [...standing.failedApps.values()].flat() : [])];
      const layer = layerOf('releases', [...missing, ...open.map(({ pending }) => pending)]);
      const waiting = waitingTenants(this.#waves);
      const later = standing.releases.filter(({ status, pending }) => pending && isWaiting(status, waiting));
      // It may have come and ended within this round.
      if (!isAwaiting) await this.#hook.look(round);
      return {
        layers: [...before, { ...layer, ready: all.ready, total: all.total - later.length }],
        others: [...others, ...pools],
      };
    });
    await this.freezer.narrow(run, unfinished, false);
  }

  /**
   * @warning went-early Something resumed a HelmRelease of a later wave.
   * @warning deleted-while-held Flux does not uninstall a held HelmRelease, so what it installed runs on.
   */
  async #tendHolds(round: Run, { releases }: RolloutStanding, isBuilt: (release: ReleaseProgress) => boolean) {
    const waiting = waitingTenants(this.#waves);
    const idsOf = (some: readonly ReleaseProgress[]) => new Set(some.map(({ status }) => status.id));
    const existing = idsOf(releases);
    for (const id of [...this.#held].filter((one) => !existing.has(one))) {
      const message = 'it was deleted while it was held, so Flux has not uninstalled it: what it installed runs on';
      round.warn(finding('deleted-while-held', id, message));
    }
    const loose = releases.filter(({ status }) => isWaiting(status, waiting) && !status.suspended && !status.deleting);
    // The hook's scripts make releases, and their edits drop a hold together with its notes.
    const unheld = loose.filter((release) => !release.wasHeld && !isBuilt(release));
    if (unheld.length) await holdAtOnce(round, idsOf(unheld));
    for (const release of loose.filter((one) => one.wasHeld || (isBuilt(one) && this.#held.has(one.status.id)))) {
      const message = 'something has resumed it, so it gets its new chart before its wave';
      round.warn(finding('went-early', release.status.id, message));
    }
    const held = releases.filter(({ pending }) => pending?.reason === HELD);
    const isDue = (release: ReleaseProgress) => !isWaiting(release.status, waiting) && isBuilt(release);
    if (held.some(isDue)) await liftHolds(round, idsOf(held.filter(isDue)));
    this.#held = idsOf(held.filter((release) => !isDue(release)));
  }

  /** The workers of a broken app may never come, so that is looked for meanwhile. */
  async #poolsBeingReplaced(round: Run, reader: Reader, standing: RolloutStanding, tenants: readonly string[]) {
    if (!tenants.length) return [];
    const pools = await reader.collect(MachineDeployment, {}, (pool) =>
      isBeingReplaced(pool) && tenants.includes(pool.metadata.namespace ?? '') && !this.#options.excused.has(idOf(pool))
        ? pool
        : undefined,
    );
    if (pools.length) await this.#broken.lookBelow(round.reader, standing, 'now and then');
    return pools
      .filter((pool) => !this.#broken.renders(pool, standing))
      .map((pool) => finding('replacing', pool, 'its workers are still being replaced'));
  }

  /** While it lasts it only follows watches, and looks below the apps again when their pods have changed. */
  async #soak(what: string, soakMs: number, tenants: readonly string[]): Promise<void> {
    const { run, request } = this;
    const end = performance.now() + soakMs;
    // With no time to pass, the reading that has just ended the arrival will do.
    let fresh = soakMs ? undefined : this.#standing;
    const probe: Probe = async ({ reader: live }, reader) => {
      const standing = fresh ?? this.#stand(await readReleaseProgress(reader, this.#options));
      fresh = undefined;
      const leftMs = end - performance.now();
      if (leftMs <= 0) await this.#broken.lookBelow(live, standing, { since: end });
      else if (await this.#broken.havePodsChanged(reader, tenants))
        await this.#broken.lookBelow(live, standing, 'now and then');
      const open: Finding[] = standing.awaited.flatMap(({ pending }) => pending ?? []);
      if (this.#broken.all.size > request.maxBroken) {
        this.#actOnBroken();
        return [...this.#broken.all.values(), ...open];
      }
      this.#offer = undefined;
      return leftMs > 0 ? [finding('soaking', null, `it soaks for ${formatDuration(soakMs)}`)] : open;
    };
    const details = () => [`${formatAge(Math.max(end - performance.now(), 0))} to go. Ctrl-C only pauses.`];
    await run.until(what, probe, { timeoutMs: soakMs + request.timeoutMs, watch: true, details });
  }

  /** More apps are broken than `--max-broken`. Without waves no tenant is left to spare, so Flux may go on trying. */
  #actOnBroken(): void {
    const { run, request } = this;
    const broken = [...this.#broken.all.values()];
    const hasOffered = this.#offer !== undefined;
    this.#offer = {
      next: `Mend ${broken.length === 1 ? 'that app' : 'those apps'}, or accept the loss with --max-broken.`,
      commands: [goOnLine({ ...request, maxBroken: broken.length })],
    };
    if (this.#waves.length && this.#broken.areConfirmed) {
      const message = `${count(broken.length, 'app is', 'apps are')} broken, and --max-broken is ${request.maxBroken}`;
      throw new TooManyBroken(message, { details: cutList(broken, false, describeFinding).map(plain) });
    }
    if (hasOffered) return;
    const next = `Only ${count(broken.length, 'failed app')} left, which Flux goes on trying. To accept the loss instead, stop this run and go on with:`;
    run.reporter.printAside(nextStepView({ ...this.#offer, next }));
  }
}
