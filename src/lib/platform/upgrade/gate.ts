// The stage `check`: whatever says that an upgrade must not start.
import semverValid from 'semver/functions/valid.js';
import { PLATFORM_NAMESPACE, readPlatformRelease } from '../../cozystack/platform.ts';
import { holderOf } from '../../flux/hold.ts';
import { PLATFORM_RELEASE_ID } from '../../health/arrival/releases.ts';
import { worstOf } from '../../health/checks/run.ts';
import { judgeReleases } from '../../health/release-reader.ts';
import { releaseStatusOf } from '../../health/release-status.ts';
import { troubleOf } from '../../health/trouble.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { Observed } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Finding, finding } from '../../report/finding.ts';
import type { Reporter } from '../../report/reporter.ts';
import { appsWithoutRecentBackup } from '../backups.ts';
import { checkPlatform, type PlatformReport } from '../checks/index.ts';
import { foreignSuspension } from './hold.ts';
import { checkDiff, type DiffOutcome, type NewPackages } from './new-charts.ts';
import type { UpgradeRequest } from './request.ts';
import type { Migrator } from './state.ts';

export interface UpgradeGate {
  report: PlatformReport;
  /** The apps that hold data and have no backup from the last week. Undefined if the check `backups` did not run. */
  withoutBackup: string[] | undefined;
  blockers: Finding[];
  warnings: Finding[];
  diff: DiffOutcome;
}

/**
 * Before v1.0 there is no operator, and no platform release to hold.
 * @blocker from-v0 The cluster runs v0, which has no operator.
 */
export function startBlocker(from: string | null): Finding {
  return from !== null && semverValid(from) && from.startsWith('v0.')
    ? finding('from-v0', null, `the cluster runs ${from}; follow Cozystack's own guide to v1.0 first`)
    : finding('no-operator', null, `there is no Cozystack operator in ${PLATFORM_NAMESPACE}`);
}

function unfinishedRun(release: Observed): Finding {
  const message = 'a run of the migrations has suspended it; finish that first';
  return { ...finding('suspended', release, message), commands: [kubectl('cozy migrate run')] };
}

/** @blocker busy Flux is at work on the platform release, or helm on the installer. */
async function platformBlockers(reader: Reader): Promise<Finding[]> {
  const release = await readPlatformRelease(reader, PLATFORM_NAMESPACE);
  if (!release)
    return [finding('missing', PLATFORM_RELEASE_ID, 'it does not exist, so nothing could hold the new charts back')];
  const judged = await judgeReleases(reader, [releaseStatusOf(release)], { narrow: true });
  const busy = judged.filter(({ health }) => ['progressing', 'stuck', 'terminating'].includes(health.state));
  return [
    ...foreignSuspension(release),
    ...(holderOf(release) === 'migrate run' ? [unfinishedRun(release)] : []),
    ...busy.map(({ health }) =>
      finding('busy', release, `Flux is at work on it: ${troubleOf(health) ?? health.state}`),
    ),
  ];
}

function findingsOf({ checks }: PlatformReport, wanted: 'fail' | 'warn'): Finding[] {
  return checks.flatMap(({ id, findings }) =>
    findings
      .filter(({ verdict, accepted }) => verdict === wanted && !accepted)
      .map(({ reason, object, message }) => ({ ...finding(reason, object, message), check: id })),
  );
}

/** @blocker unknown A check of the gate is unknown. One that fails gives its own reason. `check` names it. */
export async function readGate(
  reader: Reader,
  request: UpgradeRequest,
  packages: NewPackages | undefined,
  migrator: Migrator,
  reporter: Reporter,
): Promise<UpgradeGate> {
  const { cluster, to, table, checks } = request;
  const [{ report: health }, platform] = await Promise.all([
    checkPlatform(cluster, { to, table, plansMigrations: true }, checks),
    platformBlockers(reader),
  ]);
  const diff = await checkDiff(request, packages, migrator, reporter);
  const results = [...health.checks, diff.result];
  const report = { ...health, verdict: worstOf(results), checks: results };
  checks.accepted?.warnOfIdle(checks.reporter);
  const unknown = report.checks
    .filter(({ verdict }) => verdict === 'unknown')
    .map(({ id, summary }) => ({
      ...finding('unknown', null, `the check ${id} could not be made: ${summary}`),
      check: id,
    }));
  const blockers = [...platform, ...unknown, ...findingsOf(report, 'fail')];
  const backups = report.checks.find(({ id }) => id === 'backups')?.verdict;
  const withoutBackup = backups === 'pass' || backups === 'warn' ? await appsWithoutRecentBackup(reader) : undefined;
  return { report, withoutBackup, blockers, warnings: findingsOf(report, 'warn'), diff };
}
