// The one judgement of a HelmRelease. Pure: `release-reader.ts` fetches what it needs.
import { type DescribedRevision, shown, utcTime } from '../helm/details.ts';
import { actionOf, installedOf, isUnderWay, newestOf, type Revision } from '../helm/revisions.ts';
import type { ReleaseStatus } from './release-status.ts';
import {
  type Clock,
  disagreement,
  type Disagreement,
  type Health,
  healthOf,
  isOlderThan,
  limitOf,
  startOf,
  type Stored,
} from './state.ts';

/** All that is known of a release in another cluster. The cause is about the last attempt only. */
export function remoteRevisions({ snapshots, cause }: ReleaseStatus): DescribedRevision[] {
  return snapshots.map((snapshot) => ({
    revision: snapshot.revision,
    status: snapshot.status,
    chart: shown(snapshot.chart),
    version: shown(snapshot.version),
    appVersion: shown(snapshot.appVersion),
    updated: utcTime(snapshot.lastDeployed),
    deleted: utcTime(snapshot.deleted),
    description: snapshot.status === 'failed' && snapshot === newestOf(snapshots) ? cause : undefined,
  }));
}

/** Where Flux and the labels agree that all is well, Flux's entry stands in for the record. */
export function settledRevision(status: ReleaseStatus, listed: readonly Revision[]): DescribedRevision | undefined {
  const [said, newest] = [newestOf(status.snapshots), newestOf(listed)];
  if (status.phase !== 'done' || said?.status !== 'deployed' || newest?.status !== 'deployed') return undefined;
  if (said.revision !== newest.revision) return undefined;
  return { revision: said.revision, status: said.status, chart: shown(said.chart), version: shown(said.version) };
}

/** Retries push the deployed entry out of `status.history`, and a record that Flux does not recognise empties it. */
function isInstalled({ storage, attemptedAction }: ReleaseStatus, revisions: readonly Revision[]): boolean | undefined {
  if (installedOf(revisions)) return true;
  if (storage.type !== 'remote' || revisions.some(({ status }) => status === 'uninstalled')) return false;
  const [oldest] = revisions;
  return (oldest ? oldest.revision > 1 : attemptedAction === 'upgrade') ? undefined : false;
}

/** How long its present action may take before it counts as stuck. */
export function releaseLimitMs(status: ReleaseStatus, newest: DescribedRevision | undefined, clock: Clock): number {
  const action = actionOf(newest?.status) ?? status.attemptedAction ?? 'upgrade';
  return limitOf(clock, status.timeoutsMs[action], newest?.hooks);
}

function isStuck(status: ReleaseStatus, newest: DescribedRevision | undefined, clock: Clock): boolean {
  // A stalled release that has once waited for a dependency keeps Ready=Unknown for good.
  const since = newest && isUnderWay(newest) ? startOf(newest) : status.stalled ? undefined : status.unknownSince;
  return isOlderThan(since, releaseLimitMs(status, newest, clock), clock);
}

function disagreementsOf(status: ReleaseStatus, revisions: readonly DescribedRevision[]): Disagreement[] {
  const [installed, newest] = [installedOf(revisions), newestOf(revisions)];
  const said = status.snapshots.findLast(({ revision }) => revision === installed?.revision);
  const ended = newest && !isUnderWay(newest) ? newest : undefined;
  return [
    ...disagreement('installed', status.phase === 'done' || undefined, isInstalled(status, revisions)),
    ...disagreement('revision', newestOf(status.snapshots)?.revision, ended?.revision),
    ...disagreement('version', said?.version || undefined, installed?.version),
  ];
}

/** All but the comparison with its artifact, which is `onChart`. */
export function releaseHealthOf(status: ReleaseStatus, stored: Stored, clock: Clock): Health {
  const { revisions } = stored;
  const particulars = {
    installed: revisions && isInstalled(status, revisions),
    stuck: isStuck(status, newestOf(revisions ?? []), clock),
    disagreements: revisions ? disagreementsOf(status, revisions) : [],
    attemptedVersion: status.attemptedVersion,
    failures: status.failures,
  };
  return healthOf(status, stored, particulars, clock.now);
}

/** The start of its artifact's digest that Flux put into the installed version, if nothing worse ails the release. */
export function installedDigest({ source }: ReleaseStatus, { state, version = '' }: Health): string | undefined {
  const matters = source?.kind === 'ExternalArtifact' && ['stale', 'inconsistent', 'healthy'].includes(state);
  return matters ? /\+([0-9a-f]{12})$/.exec(version)?.[1] : undefined;
}

/** `health`, held against the `status.artifact.digest` of its ExternalArtifact. */
export function onChart(status: ReleaseStatus, health: Health, digest: string | undefined): Health {
  const installed = installedDigest(status, health);
  const built = /^(?:\w+:)?([0-9a-f]{12})/.exec(digest ?? '')?.[1];
  if (!installed || !built || installed === built) return health;
  return { ...health, state: 'stale', healthy: false, pendingChart: built };
}

/** Healthy, as every command outside `extension` means it: an inconsistent release runs, and only its records are odd. */
export function isSound({ state }: Health): boolean {
  return state === 'healthy' || state === 'inconsistent';
}

/** helm-controller 1.4 stays so for good when a change that failed without a record is taken back. */
export function isOutdated(status: ReleaseStatus, newest: Revision | undefined): boolean {
  const { phase, reason, failures, reconciling, stalled } = status;
  const isIdle = failures === 0 && !reconciling && !stalled;
  return phase === 'failed' && reason === 'UpgradeFailed' && newest?.status === 'deployed' && isIdle;
}
