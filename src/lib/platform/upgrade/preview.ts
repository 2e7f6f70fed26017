// Everything that an upgrade would do from where the cluster stands, worked out before the first write.
import { unique } from '../../base/collections.ts';
import { UsageError } from '../../base/errors.ts';
import { hookBlockers, readHook } from '../../cozystack/hook.ts';
import { Package } from '../../cozystack/kinds.ts';
import { readOperator } from '../../cozystack/operator.ts';
import { isUnmigrated, PLATFORM_NAMESPACE, PLATFORM_PACKAGE, readPlatformRelease } from '../../cozystack/platform.ts';
import { findRelease } from '../../cozystack/releases.ts';
import { readRequestedRelease } from '../../cozystack/requested-release.ts';
import { readStamp } from '../../cozystack/stamp.ts';
import { isSuspended } from '../../flux/hold.ts';
import { readArrival } from '../../health/arrival/index.ts';
import { readWorkUnderWay } from '../../job/exclusion.ts';
import { finishUpgrade } from '../../job/places.ts';
import { Stages } from '../../job/stages.ts';
import { StoredState } from '../../job/state.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { idOf, type Observed } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { plannedStages } from '../../migrate/agenda.ts';
import { ETCD_SLOT } from '../../migrate/job/owed-check.ts';
import { readStartingPoint } from '../../migrate/starting-point.ts';
import type { Preview } from '../../operation/operation.ts';
import { type Finding, finding } from '../../report/finding.ts';
import type { Reporter } from '../../report/reporter.ts';
import { type Block, good, sections } from '../../report/text.ts';
import { FREEZE } from '../freeze.ts';
import { isRestrained, readRestraints } from '../restraints.ts';
import { adviceFor } from '../views/advice.ts';
import { layersTable, pendingView, whatHolds } from '../views/layers.ts';
import { abandonedView } from './abandoned.ts';
import type { UpgradeAgenda } from './agenda.ts';
import { planCatchUp, planHook } from './catch-up.ts';
import { tryFreeze, whyNoFreeze } from './freezer.ts';
import { readGate, startBlocker } from './gate.ts';
import { foreignSuspension, havePackagesMoved, readPackagesRef, whyChartsAreIn } from './hold.ts';
import { byHelm, helmReleaseOf } from './installer/by-helm.ts';
import { byHand, byManifest, INSTALLER_STAGE, type InstallerPlan, whyNotAsked } from './installer/installer.ts';
import { firstIrreversible, noMigrations, planMigrations } from './migrations.ts';
import { newPackages } from './new-charts.ts';
import { askFor, asksFor, operatorSpecOf, releaseOf } from './operator-spec.ts';
import { renderersOf } from './release-holds.ts';
import type { UpgradeRequest } from './request.ts';
import { comesBefore, STAGES, type UpgradeStage } from './stages.ts';
import { STATE_ID, type StoredUpgrade, UPGRADE, type UpgradeState } from './state.ts';
import { upgradePreviewView } from './views/preview.ts';
import { ABORT, standingOf } from './views/standing.ts';
import { asksForWaves, planWaves, readTenantTree, type TenantTree } from './waves.ts';

type UpgradePreview = Preview<UpgradeAgenda>;

function idle(
  agenda: UpgradeAgenda,
  view: (wide: boolean) => Block[],
  more: Partial<UpgradePreview> = {},
): UpgradePreview {
  return { agenda, stages: [], question: undefined, blockers: [], warnings: [], view, ...more };
}

/**
 * The operator asks for the target, and no upgrade is on record.
 * @blocker not-arrived The operator already asks for the target, with no upgrade under way.
 */
async function previewAsked(
  reader: Reader,
  { to, table, checks }: UpgradeRequest,
  operator: Observed,
): Promise<UpgradePreview> {
  const { arrived, layers } = await readArrival(reader, table);
  const agenda = {
    from: to,
    to,
    stages: new Stages(STAGES, [], arrived ? STAGES.map((stage) => [stage, 'skipped']) : []),
  };
  const left = await readRestraints(reader, !checks.skip.has(FREEZE));
  const leftView = (wide: boolean) => (isRestrained(left) ? abandonedView(left, wide) : []);
  if (isRestrained(left) && layers.every(({ layer, done }) => done || layer === 'releases')) {
    const outcome = `The charts of ${to} are built. This resumes all that is held at once, and ends the freeze. Nothing is verified: the baseline went with the state.`;
    return idle({ ...agenda, abandoned: left }, (wide) => sections(leftView(wide), [outcome]), {
      question: 'Lift them?',
      // They would be those of an upgrade that has begun meanwhile.
      excludedBy: (now) => readWorkUnderWay(now, 'undo'),
    });
  }
  if (arrived) return idle(agenda, () => [good(`Cozystack ${to} has arrived already, so there is nothing to do.`)]);
  const message = `it asks for ${to}, which has not arrived, and no upgrade is on record`;
  return idle(agenda, (wide) => sections([layersTable(layers)], pendingView(whatHolds(layers), wide), leftView(wide)), {
    blockers: [finding('not-arrived', operator, message)],
    remedy: adviceFor(layers),
  });
}

function previewOther({ to }: UpgradeRequest, state: UpgradeState): UpgradePreview {
  const isAborting = state.stage === 'abort';
  const doing = isAborting ? 'is being taken back' : `is under way, at stage ${state.stage}`;
  return idle({ from: state.from, to, stages: new Stages(STAGES, []) }, () => standingOf(state), {
    blockers: [finding('under-way', STATE_ID, `the upgrade from ${state.from} to ${state.to} ${doing}`)],
    remedy: { next: 'Finish that first.', commands: [kubectl(finishUpgrade(state))] },
  });
}

async function firstState(reader: Reader, request: UpgradeRequest, operator: Observed): Promise<UpgradeState> {
  const [platformPackage, stamp, hook, packages] = await Promise.all([
    find(reader, Package, PLATFORM_PACKAGE),
    readStamp(reader, PLATFORM_NAMESPACE),
    readHook(reader, PLATFORM_NAMESPACE),
    readPackagesRef(reader),
  ]);
  const { to, table, migrations = findRelease(table, to) ? 'plugin' : 'hook' } = request;
  const before = operatorSpecOf(operator);
  return {
    from: releaseOf(before) ?? 'an unnamed release',
    to,
    stage: 'check',
    started: new Date(reader.now()).toISOString(),
    migrations: isUnmigrated(platformPackage) ? 'off' : migrations,
    stamp: stamp.version,
    skip: [...request.checks.skip],
    installer: { way: 'manual' },
    before,
    packages,
    oldHook: hook?.metadata.uid,
    operations: [],
    parts: { baseline: 0 },
  };
}

/** Stages before `release` are judged again by every run, since anything may have happened to the cluster meanwhile. */
async function firstStageOf(reader: Reader, state: UpgradeState, release: Observed | undefined): Promise<UpgradeStage> {
  const { stage, target = 0 } = state;
  if (stage === 'check' || stage === 'rollout' || stage === 'verify') return stage;
  const isLetIn = stage === 'release' && release !== undefined && !isSuspended(release);
  return isLetIn && ((await readStamp(reader, PLATFORM_NAMESPACE)).version ?? 0) >= target ? 'release' : 'hold';
}

async function planInstaller(
  reader: Reader,
  request: UpgradeRequest,
  operator: Observed,
  state: UpgradeState,
): Promise<InstallerPlan | undefined> {
  const { to, manifest } = request;
  const earlier = state.stage === 'check' ? undefined : state.installer;
  const isPast = state.stage !== 'abort' && !comesBefore(state.stage, 'fetch');
  if (isPast && !(await whyNotAsked(reader, state)).length) return undefined;
  const way =
    earlier?.way ?? request.installer ?? (manifest ? 'manifest' : helmReleaseOf(operator) ? 'helm' : 'manual');
  if (way !== (request.installer ?? (manifest ? 'manifest' : way)))
    throw new UsageError(`this upgrade was begun with --installer ${way}`, {
      next: 'Go on with that, or take it back with --abort.',
    });
  if (way === 'helm') return byHelm(request, operator, state.before, earlier?.way === 'helm' ? earlier : undefined);
  if (request.chart !== undefined || request.values !== undefined)
    throw new UsageError('--chart and --values are for an operator that Helm installed, and this one is not');
  if (way === 'manual') return byHand(to);
  const spec = manifest ?? (earlier?.way === 'manifest' ? earlier.wish : undefined);
  if (!spec) throw new UsageError(`--installer manifest needs --manifest, with the cozystack-operator-*.yaml of ${to}`);
  return byManifest(operator, spec, state.before, to);
}

function resultsBefore({ stage, migrations }: UpgradeState): Map<UpgradeStage, 'done' | 'skipped'> {
  const past = STAGES.filter((each) => (stage === 'abort' ? each === 'check' : comesBefore(each, stage)));
  const results = new Map<UpgradeStage, 'done' | 'skipped'>(past.map((each) => [each, 'done']));
  return migrations === 'plugin' ? results : results.set('migrate', 'skipped');
}

/** What this run's flags make of the waves and the freeze. Throws for flags that do not fit the cluster or the upgrade. */
function tenantSettings(request: UpgradeRequest, state: UpgradeState, tree: TenantTree, isReleased: boolean) {
  if (isReleased && !state.waves && asksForWaves(request.waves))
    throw new UsageError('it is too late for waves: this upgrade has let all charts in at once', {
      next: 'Go on without --canary, --wave-size and --pause-before.',
    });
  const waves = planWaves(tree, request.waves, state.waves);
  const skip = request.checks.skip.has(FREEZE) ? unique([...state.skip, FREEZE]) : state.skip;
  if (waves && skip.includes(FREEZE))
    throw new UsageError("waves need the freeze, which --skip freeze leaves out: a tenant's edit would lift its hold");
  if (!waves && request.windows)
    throw new UsageError('--window is for waves, and there are none', { next: 'Pass --canary or --wave-size too.' });
  return { waves, skip, soakMs: request.soakMs ?? state.soakMs };
}

async function previewStages(
  reader: Reader,
  request: UpgradeRequest,
  operator: Observed,
  stored: StoredUpgrade,
  reporter: Reporter,
): Promise<UpgradePreview> {
  const { to, until = 'verify' } = request;
  const isNew = !stored.value;
  const found = stored.value ?? (await firstState(reader, request, operator));
  const release = await readPlatformRelease(reader, PLATFORM_NAMESPACE);
  const first = await firstStageOf(reader, found, release);
  const isPastUntil = found.stage !== 'abort' && comesBefore(until, found.stage);
  const todo = isPastUntil ? [] : STAGES.slice(STAGES.indexOf(first), STAGES.indexOf(until) + 1);
  const isHeld = todo.length > 0 && comesBefore(first, 'release');
  // The hook goes on from wherever the stamp is, so an upgrade may change sides for as long as it is held.
  const migrator = (isHeld && found.migrations !== 'off' ? request.migrations : undefined) ?? found.migrations;

  const tree = await readTenantTree(reader);
  const settings = tenantSettings(request, found, tree, !comesBefore(first, 'release'));
  const freezes = isHeld && !settings.skip.includes(FREEZE);

  reporter.progress('Planning the installer');
  const installer = isHeld ? await planInstaller(reader, request, operator, found) : undefined;
  const spec = installer ? installer.spec : operatorSpecOf(operator);
  const packages = newPackages(request, found.before, spec);
  const isInstallable = spec !== undefined || !installer?.blockers.length;
  const gate = isNew
    ? await readGate(reader, request, isInstallable ? packages : undefined, migrator, reporter)
    : undefined;
  const migrates = isHeld && migrator === 'plugin';
  const migrations = migrates
    ? await planMigrations(reader, request, found, packages, reporter)
    : noMigrations(request);
  const state: UpgradeState = {
    ...found,
    ...settings,
    skipBlocked: request.skipBlocked || found.skipBlocked,
    migrations: migrator,
    installer: installer?.state ?? found.installer,
    ...(isHeld && { target: migrations.target, image: migrations.image }),
  };

  const { planned } = migrations;
  const change = installer?.spec ? askFor(operator, installer.spec, `ask for ${to}`) : [];
  const again = isHeld && todo.includes('release') ? await planCatchUp(reader, request, state) : [];
  const byHook = isHeld && migrator === 'hook' ? await planHook(reader, request, state) : [];
  const renderers = renderersOf([...again, ...planned, ...byHook].flatMap(({ changes }) => changes));
  const retired = planned.flatMap(({ changes }) =>
    changes.flatMap(({ action, object }) => (action === 'delete' ? [idOf(object)] : [])),
  );
  const plan = {
    stored,
    state,
    installer,
    migrations: migrations.agenda,
    retired,
    renderers,
    caughtUp: again.map(({ step }) => step),
  };
  const window = request.windows?.describe(reader.now());
  const stages = new Stages(STAGES, todo, resultsBefore(state));
  const agenda = { from: state.from, to, stages, plan, check: gate?.report, diff: gate?.diff };
  const held: Finding[] =
    !isNew && isHeld
      ? [...foreignSuspension(release), ...(await hookBlockers(reader, await readHook(reader, PLATFORM_NAMESPACE)))]
      : [];
  const irreversible = state.irreversible ?? firstIrreversible([...planned, ...again]);
  return {
    agenda,
    stages: [
      { stage: INSTALLER_STAGE, changes: change, actions: installer?.actions },
      ...plannedStages(migrations.agenda, [...planned, ...again]),
    ],
    question: todo.length ? (isNew ? `Upgrade to ${to}?` : 'Go on with this upgrade?') : undefined,
    blockers: [
      ...(gate?.blockers ?? []),
      ...held,
      ...(installer?.blockers ?? []),
      ...migrations.blockers,
      // What migration 50 still owes is seen to in its own way.
      ...again.flatMap(({ step, blockers }) => (step.slot.slot === ETCD_SLOT ? [] : blockers)),
      ...(freezes ? await whyNoFreeze(reader) : []),
    ],
    tryActions: async (writer) => (freezes ? tryFreeze(writer, to) : []),
    // Once the charts are in, nothing is gained by waiting.
    excludedBy: async (now) =>
      isHeld && !(await havePackagesMoved(now, state)) ? readWorkUnderWay(now, 'platform upgrade') : [],
    warnings: [...(gate?.warnings ?? []), ...(installer?.warnings ?? [])],
    view: (wide) =>
      upgradePreviewView(
        agenda,
        plan,
        request,
        {
          live: operatorSpecOf(operator),
          planned,
          again,
          irreversible,
          renderers,
          window,
          tenants: tree.size,
          restarting: gate?.diff.restartingTenants,
          withoutBackup: gate?.withoutBackup,
        },
        wide,
      ),
    resolved: { to, 'chart-digest': (state.installer.way === 'helm' && state.installer.chartDigest) || null },
    wayBack: ABORT,
    about: {
      upgrade: { from: state.from, to },
      ...(migrates &&
        !request.dryRun &&
        (await readStartingPoint(reader, PLATFORM_NAMESPACE, migrations.agenda.stamp))),
    },
  };
}

export async function previewUpgrade(
  reader: Reader,
  request: UpgradeRequest,
  reporter: Reporter,
): Promise<UpgradePreview> {
  const { to } = request;
  const [stored, operator] = await Promise.all([
    StoredState.read(reader, UPGRADE),
    readOperator(reader, PLATFORM_NAMESPACE),
  ]);
  const state = stored.value;
  // A way back that is stuck may be turned round, once no migration is half undone.
  const isHalfUndone =
    state?.stage === 'abort' && state.operations.length > 0 && !(await whyChartsAreIn(reader, state));
  if (state && (state.to !== to || isHalfUndone)) return previewOther(request, state);
  if (!operator) {
    const from = await readRequestedRelease(reader, PLATFORM_NAMESPACE);
    return idle({ from, to, stages: new Stages(STAGES, []) }, () => [], { blockers: [startBlocker(from)] });
  }
  if (!state && asksFor(operatorSpecOf(operator), to)) return previewAsked(reader, request, operator);
  return previewStages(reader, request, operator, stored, reporter);
}
