import { UsageError } from '../base/errors.ts';
import { hookBlockers } from '../cozystack/hook.ts';
import { HelmRelease } from '../cozystack/kinds.ts';
import { isTenantNamespace, readPlatformRelease } from '../cozystack/platform.ts';
import { sourceBlockers } from '../health/source-guard.ts';
import { readWorkUnderWay } from '../job/exclusion.ts';
import { idOf } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import type { Preview } from '../operation/operation.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import { plannedStages, type RunAgenda } from './agenda.ts';
import { discoverImage, imageBlockers } from './job/image.ts';
import { readEarlierJobs } from './job/leftovers.ts';
import { previewOwedCheck } from './job/owed-check.ts';
import { planSlots } from './plan-slots.ts';
import type { MigrationScope, TargetStamp } from './settings.ts';
import { numberingWarnings, slotsBetween } from './slots.ts';
import { firstStamp, requireValidStamp } from './stamping.ts';
import { readStartingPoint } from './starting-point.ts';
import { type MigrationState, readMigrationState } from './state.ts';
import { isHeldForMigrations, resumePlatform, stillSuspended, wouldHold } from './suspension.ts';
import { runPreviewView } from './views/run.ts';

export interface RunRequest extends MigrationScope {
  asked: TargetStamp | undefined;
  init: boolean;
  inHook: boolean;
  skipBlocked: boolean;
  image: string | undefined;
  timeoutMs: number;
  dryRun: boolean;
}

/** @blocker ahead The target is beyond the requested release's. */
async function aheadBlockers(state: MigrationState, target: TargetStamp): Promise<Finding[]> {
  const own = await state.clusterTarget();
  if (!own || target.version <= own.version) return [];
  const message = `the cluster asks for ${state.requested ?? 'a release'}, whose migrations end at ${own.version}, and many are unsafe ahead of their release; \`platform upgrade\` asks for the newer release first, and then goes to ${target.version}`;
  return [finding('ahead', null, message)];
}

async function initBlockers(reader: Reader): Promise<Finding[]> {
  const [release] = await reader.collect(HelmRelease, { metadataOnly: true }, (object) =>
    isTenantNamespace(object.metadata.namespace) ? idOf(object) : undefined,
  );
  const message =
    'a cluster with tenant releases is not new, and --init would skip the migrations that they need; restore the stamp instead';
  return release ? [finding('migration', release, message)] : [];
}

async function requireTarget(state: MigrationState, asked: TargetStamp | undefined): Promise<TargetStamp> {
  const target = asked ?? (await state.clusterTarget());
  if (target) return target;
  const cause = state.requested ? `${state.requested} is not in the release table` : 'the cluster names no release';
  throw new UsageError(`there is no target: ${cause}, and no platform upgrade is in flight`, {
    next: 'Pass --to with a stamp or a release, or describe the release in a file for --releases.',
  });
}

export async function previewRun(reader: Reader, request: RunRequest, reporter: Reporter): Promise<Preview<RunAgenda>> {
  const { namespace, table, inHook, skipBlocked, timeoutMs, dryRun } = request;
  const [state, { running, leftovers }, platform] = await Promise.all([
    readMigrationState(reader, request),
    readEarlierJobs(reader, namespace),
    inHook ? undefined : readPlatformRelease(reader, namespace),
  ]);
  const from = request.init && state.stamp.state === 'missing' ? null : requireValidStamp(state.stamp, namespace);
  const target = await requireTarget(state, request.asked);
  const numbering = { table, requested: state.requested, target };
  const slots = slotsBetween(numbering, from ?? target.version, target.version);
  const imageFor = async (slot: number) => request.image ?? discoverImage(state, slot);
  const planned = await planSlots(
    reader,
    { slots, namespace, skipBlocked, imageFor, running, givenImage: request.image },
    reporter,
  );
  const steps = planned.map(({ step }) => step);

  const leftSuspended = isHeldForMigrations(platform);
  const holdsPlatform = steps.length > 0 && wouldHold(platform);
  const own = holdsPlatform || leftSuspended ? await state.clusterTarget() : undefined;
  const keepsSuspended = own !== undefined && own.version > Math.max(from ?? 0, target.version);
  const resumes = leftSuspended && !steps.length && !keepsSuspended;
  const owed = await previewOwedCheck(reader, namespace, from, dryRun);
  const otherChanges = [
    ...leftovers,
    ...(from === null ? firstStamp(namespace, target.version) : []),
    ...(resumes ? resumePlatform(platform) : []),
  ];

  const warnings = numberingWarnings(numbering);
  if (from !== null && from > target.version) {
    warnings.push(
      finding('ahead', null, `the stamp, ${from}, is above the target, ${target.version}; it is never moved back`),
    );
  }
  if (keepsSuspended) warnings.push(stillSuspended(namespace, own.version));
  const migrates = from === null || steps.length > 0;
  const blockers = !inHook && (migrates || resumes) ? await sourceBlockers(reader, namespace) : [];
  if (migrates) {
    blockers.push(
      ...(await aheadBlockers(state, target)),
      ...imageBlockers(steps, request),
      ...(inHook ? [] : await hookBlockers(reader, state.hook)),
      ...(from === null ? await initBlockers(reader) : planned.flatMap((each) => each.blockers)),
    );
  }
  blockers.push(...owed.blockers);

  const agenda: RunAgenda = {
    command: 'run',
    namespace,
    steps,
    stamp: from,
    skipBlocked,
    inHook,
    timeoutMs,
    from,
    target: target.version,
    holdsPlatform,
    keepsSuspended,
    owesCheck: owed.isOwed,
    hasLeftovers: leftovers.length > 0,
  };
  const hasWork = migrates || agenda.owesCheck || otherChanges.length > 0;
  return {
    agenda,
    stages: plannedStages(agenda, planned),
    question: hasWork ? 'Carry this plan out?' : undefined,
    blockers,
    // Within the hook it is part of the upgrade.
    excludedBy: inHook ? undefined : (live) => readWorkUnderWay(live, 'migrate run'),
    warnings,
    view: (wide) => runPreviewView(agenda, { planned, otherChanges, warnings }, wide),
    resolved: { to: String(target.version), namespace },
    about: hasWork && !dryRun ? await readStartingPoint(reader, namespace, from) : undefined,
  };
}
