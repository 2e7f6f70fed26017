// What is installed and what state it is in, from the controller's word and from storage. Pure.
import type { DescribedRevision } from '../../helm/details.ts';
import { installedOf, isUnderWay, isUnsettled, newestOf } from '../../helm/revisions.ts';
import type { Claim, Identity, OlmClaim, PackageClaim, ReleaseClaim } from './claims.ts';
import type { Storage, Stored } from './storage.ts';

const DEFAULT_STUCK_AFTER_MS = 10 * 60_000;

/** An extension's state is the first of these that applies. */
export const STATES = [
  'unknown',
  'terminating',
  'suspended',
  'stuck',
  'progressing',
  'blocked',
  'failing',
  'stale',
  'inconsistent',
  'degraded',
  'healthy',
] as const;
export type State = (typeof STATES)[number];

export interface Progress {
  revision?: number;
  status: string;
  version?: string;
  error?: string;
  since?: string;
  ageSeconds?: number;
}

export interface Disagreement {
  field: 'installed' | 'revision' | 'version';
  controller: boolean | number | string;
  storage: boolean | number | string;
}

export interface PackageRelease {
  id: string;
  state: State | 'missing';
  installed: boolean | undefined;
}

export interface Extension extends Identity {
  state: State;
  healthy: boolean;
  /** Undefined if that could not be read. */
  installed: boolean | undefined;
  revision?: number;
  version?: string;
  chart?: string;
  bundle?: string;
  bundleImage?: string;
  reason: string | undefined;
  message: string | undefined;
  error: string | undefined;
  storage?: Storage;
  progressing?: Progress;
  disagreements: Disagreement[];
  releases?: PackageRelease[];
}

export interface Clock {
  now: number;
  /** Overrides each release's own limit. */
  stuckAfterMs?: number;
}

interface Evidence {
  unknown: boolean;
  underWay?: 'stuck' | 'progressing';
  failing?: boolean;
  inconsistent: boolean;
  degraded?: boolean;
}

function stateOf(claim: Claim, evidence: Evidence): State {
  if (evidence.unknown) return 'unknown';
  if (claim.deleting) return 'terminating';
  if (claim.suspended) return 'suspended';
  if (evidence.underWay) return evidence.underWay;
  if (claim.verdict === 'blocked') return 'blocked';
  if (evidence.failing || claim.verdict === 'failed') return 'failing';
  if (claim.verdict === 'working') return 'progressing';
  // This low, because Flux leaves the generation behind while it waits or retries.
  if (claim.behind) return 'stale';
  if (evidence.inconsistent) return 'inconsistent';
  return evidence.degraded ? 'degraded' : 'healthy';
}

function disagreementsOf(claim: ReleaseClaim | OlmClaim, revisions: readonly DescribedRevision[]): Disagreement[] {
  const [installed, newest] = [installedOf(revisions), newestOf(revisions)];
  const found: Disagreement[] = [];
  const compare = <T extends Disagreement['storage']>(field: Disagreement['field'], controller?: T, storage?: T) => {
    if (controller === undefined || storage === undefined || controller === storage) return;
    found.push({ field, controller, storage });
  };
  if (claim.kind === 'ClusterExtension') {
    compare('installed', claim.installed, installed !== undefined);
    compare('version', claim.version, installed?.version);
    return found;
  }
  if (claim.verdict === 'done') compare('installed', true, installed !== undefined);
  if (newest && !isUnderWay(newest)) compare('revision', newestOf(claim.snapshots)?.revision, newest.revision);
  const claimed = claim.snapshots.findLast(({ revision }) => revision === installed?.revision);
  compare('version', claimed?.version || undefined, installed?.version);
  return found;
}

function progressOf({ revision, status, version, ...record }: DescribedRevision, now: number): Progress {
  if (status === 'failed') return { revision, status, version, error: record.description };
  const since = status === 'uninstalling' ? record.deleted : record.updated;
  const ageSeconds = since === undefined ? undefined : Math.max(Math.floor((now - Date.parse(since)) / 1000), 0);
  return { revision, status, version, since, ageSeconds };
}

function isStuck(claim: ReleaseClaim | OlmClaim, { status, since }: Progress, clock: Clock): boolean {
  const timeoutMs = claim.kind === 'HelmRelease' ? claim.timeoutsMs[status] : undefined;
  const limitMs = clock.stuckAfterMs ?? (timeoutMs === undefined ? DEFAULT_STUCK_AFTER_MS : 2 * timeoutMs);
  return since !== undefined && clock.now - Date.parse(since) > limitMs;
}

/** An attempt that failed before Helm wrote a record, as one does whose chart does not render. */
function unrecordedFailure(claim: ReleaseClaim | OlmClaim, state: State): Progress | undefined {
  if (claim.verdict === 'done' || claim.verdict === 'working' || state === 'blocked') return undefined;
  const version = claim.kind === 'HelmRelease' ? claim.lastAttempted : undefined;
  return { status: 'failed', version, error: claim.message };
}

export function assessRelease(claim: ReleaseClaim | OlmClaim, stored: Stored, clock: Clock): Extension {
  const revisions = stored.revisions ?? [];
  const [installed, newest] = [installedOf(revisions), newestOf(revisions)];
  const error = stored.error ?? installed?.error ?? revisions.findLast((one) => one.error)?.error;
  const attempt = newest && isUnsettled(newest) ? progressOf(newest, clock.now) : undefined;
  const failed = attempt?.status === 'failed';
  const disagreements = stored.revisions ? disagreementsOf(claim, revisions) : [];
  const state = stateOf(claim, {
    unknown: error !== undefined,
    underWay: !attempt || failed ? undefined : isStuck(claim, attempt, clock) ? 'stuck' : 'progressing',
    failing: failed || (claim.kind === 'ClusterExtension' && claim.unavailable),
    inconsistent: disagreements.length > 0 || !installed,
  });
  return {
    id: claim.id,
    kind: claim.kind,
    namespace: claim.namespace,
    name: claim.name,
    state,
    healthy: state === 'healthy',
    installed: stored.revisions && installed !== undefined,
    revision: installed?.revision,
    version: installed?.version,
    chart: installed?.chart,
    bundle: installed?.bundle,
    bundleImage: installed?.bundleImage,
    reason: claim.reason,
    message: claim.message,
    error,
    storage: stored.storage,
    progressing: attempt ?? unrecordedFailure(claim, state),
    disagreements,
  };
}

export interface PackageFacts {
  /** Whether its PackageSource exists and has its variant. */
  defined: boolean;
  releases: PackageRelease[];
  /** Why the list of releases may not be whole. */
  error?: string;
}

function packageInstalled(claim: PackageClaim, { releases, error }: PackageFacts): boolean | undefined {
  if (releases.some(({ installed }) => installed === false)) return false;
  if (error !== undefined || releases.some(({ installed }) => installed === undefined)) return undefined;
  return releases.length > 0 || claim.verdict === 'done';
}

/** A Package's own Ready=True only says that its HelmReleases were written. */
export function assessPackage(claim: PackageClaim, facts: PackageFacts): Extension {
  const { defined, releases, error } = facts;
  const state = stateOf(claim, {
    unknown: error !== undefined || releases.some((release) => release.state === 'unknown'),
    inconsistent: !defined,
    degraded: releases.some((release) => release.state !== 'healthy'),
  });
  const { id, kind, name, reason, message } = claim;
  return {
    id,
    kind,
    name,
    state,
    healthy: state === 'healthy',
    installed: packageInstalled(claim, facts),
    reason,
    message,
    error,
    disagreements: [],
    releases: error !== undefined && !releases.length ? undefined : releases,
  };
}
