import { explain, UsageError } from '../../base/errors.ts';
import type { Reporter } from '../../report/reporter.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { Overlay } from '../../operation/overlay.ts';
import { hasEnded, hookBlockers } from '../../cozystack/hook.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { isTenantNamespace } from '../../cozystack/platform.ts';
import { idOf } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { discoverImage, imageBlockers } from './job/image.ts';
import { readEarlierJobs } from './job/leftovers.ts';
import { jobName } from './job/objects.ts';
import { ETCD_SLOT, owedBlockers, readOwedCheck } from './job/owed-check.ts';
import { lockBlockers } from './lock.ts';
import { planStages } from './migration.ts';
import { hasWork, nativeStep, type Preview, type Step } from './preview.ts';
import { routeOf } from './route.ts';
import type { Scope, Target } from './settings.ts';
import { describeSlot, numberingWarnings, type Slot, slotsBetween } from './slots.ts';
import { firstStamp, requireValidStamp } from './stamping.ts';
import { sourceBlockers } from './source-guard.ts';
import { readSurvey, type Survey } from './survey.ts';
import { isSuspendedByPlugin, readPlatformRelease, resume, stillSuspended, suspend } from './suspension.ts';

export interface RunRequest extends Scope {
  asked: Target | undefined;
  init: boolean;
  inHook: boolean;
  skipBlocked: boolean;
  image: string | undefined;
  dryRun?: boolean;
}

async function previewStep(slot: Slot, reader: Reader, survey: Survey, request: RunRequest): Promise<Step> {
  const route = await routeOf(slot, reader);
  if (route.mode === 'native')
    return nativeStep(slot, await planStages(route.migration, 'run', { ...request, reader }));
  const step: Step = { slot, mode: route.mode, changes: [], warnings: [], blockers: [] };
  if (route.mode === 'hole') return step;
  const image = request.image ?? (await discoverImage(survey, slot.slot));
  if (slot.work?.needsChartFiles) {
    const message = `${describeSlot(slot)} needs chart files that no migrations image has; let Cozystack v0.37's own installer run it`;
    return { ...step, image, blockers: [finding('migration', null, message)] };
  }
  return { ...step, image, ...(await route.migration?.delegation?.checkBefore(reader)) };
}

async function previewSteps(
  slots: readonly Slot[],
  running: Set<string>,
  reader: Reader,
  survey: Survey,
  request: RunRequest,
  reporter: Reporter,
): Promise<Step[]> {
  const overlay = new Overlay(reader);
  const steps: Step[] = [];
  for (const slot of slots) {
    reporter.progress(`Planning ${describeSlot(slot)}`, { done: steps.length, total: slots.length });
    const step: Step = running.has(jobName(slot.slot))
      ? { slot, mode: 'delegated', followsJob: true, changes: [], warnings: [], blockers: [] }
      : await previewStep(slot, overlay, survey, request).catch((error: unknown) => {
          throw explain(error, `${describeSlot(slot)} cannot be planned, so nothing was changed`);
        });
    overlay.add(step.changes);
    steps.push(step);
  }
  return steps;
}

async function aheadBlockers(survey: Survey, target: Target): Promise<Finding[]> {
  const own = await survey.clusterTarget();
  if (!own || target.version <= own.version) return [];
  const message = `the cluster asks for ${survey.requested ?? 'a release'}, whose migrations end at ${own.version}, and many are unsafe ahead of their release; upgrade the operator before going to ${target.version}`;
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

async function requireTarget(survey: Survey, asked: Target | undefined): Promise<Target> {
  const target = asked ?? (await survey.clusterTarget());
  if (target) return target;
  const cause = survey.requested ? `${survey.requested} is not in the release table` : 'the cluster names no release';
  throw new UsageError(`there is no target: ${cause}, and no platform upgrade is in flight`, {
    next: 'Pass --to with a stamp or a release, or describe the release in a file for --releases.',
  });
}

export async function previewRun(reader: Reader, request: RunRequest, reporter: Reporter): Promise<Preview> {
  const { namespace, table, inHook } = request;
  const [survey, earlier, platform] = await Promise.all([
    readSurvey(reader, request),
    readEarlierJobs(reader, namespace),
    inHook ? undefined : readPlatformRelease(reader, namespace),
  ]);
  const from = request.init && survey.stamp.state === 'missing' ? null : requireValidStamp(survey.stamp, namespace);
  const target = await requireTarget(survey, request.asked);
  const numbering = { table, requested: survey.requested, target };
  const slots = slotsBetween(numbering, from ?? target.version, target.version);
  const steps = await previewSteps(slots, earlier.running, reader, survey, request, reporter);

  const leftSuspended = isSuspendedByPlugin(platform);
  const holdsPlatform = steps.length > 0 && (leftSuspended || suspend(platform).length > 0);
  const own = holdsPlatform || leftSuspended ? await survey.clusterTarget() : undefined;
  const keepsSuspended = own !== undefined && own.version > Math.max(from ?? 0, target.version);
  const resumes = leftSuspended && !steps.length && !keepsSuspended;
  const preview: Preview = {
    command: 'run',
    namespace,
    from,
    target: target.version,
    steps,
    holdsPlatform,
    keepsSuspended,
    chores: [
      ...earlier.leftovers,
      ...(from === null ? firstStamp(namespace, target.version) : []),
      ...(resumes ? resume(platform) : []),
    ],
    warnings: numberingWarnings(numbering),
    blockers: [],
  };
  if (from !== null && from > target.version) {
    preview.warnings.push(
      finding('ahead', null, `the stamp, ${from}, is above the target, ${target.version}; it is never moved back`),
    );
  }
  if (keepsSuspended) preview.warnings.push(stillSuspended(namespace, own.version));
  if (!inHook && (from === null || steps.length || resumes))
    preview.blockers.push(...(await sourceBlockers(reader, namespace)));
  if (from === null || steps.length) {
    preview.blockers.push(
      ...(await aheadBlockers(survey, target)),
      ...imageBlockers(steps, request),
      ...(inHook ? [] : await hookBlockers(reader, survey.hook)),
      ...(from === null ? await initBlockers(reader) : steps.flatMap(({ blockers }) => blockers)),
    );
  }
  const owed = from !== null && from > ETCD_SLOT ? await readOwedCheck(reader, namespace) : undefined;
  preview.owesCheck = owed !== undefined;
  // A real run first follows a Job that has not ended.
  if (owed && (request.dryRun || hasEnded(owed.job))) preview.blockers.push(...owedBlockers(owed));
  if (hasWork(preview)) preview.blockers.push(...lockBlockers(namespace, survey.lockHolder));
  return preview;
}
