// The states of whatever installs something, and the order in which they apply. Pure.
import { type Holder, holderOf, isSuspended } from '../flux/hold.ts';
import { type DescribedRevision, shown } from '../helm/details.ts';
import type { ReleaseRef } from '../helm/record-index.ts';
import { installedOf, isUnderWay, isUnsettled, newestOf } from '../helm/revisions.ts';
import { type Condition, idOf, isDeleting, type KubeObject, type Ref } from '../kube/objects.ts';

/** Helm's time limit for an action, where nothing names one. */
const DEFAULT_TIMEOUT_MS = 5 * 60_000;

/** The state is the first of these that applies. */
export const STATES = [
  /** Something that it needs could not be read or decoded. */
  'unknown',
  /** It is being deleted. */
  'terminating',
  /** `spec.suspend` is set. */
  'suspended',
  /**
   * A revision is under way, or Ready has been Unknown, for over `--stuck-after`; or OLM refuses its own pending
   * revision. The default is twice the action's timeout (5m if unset), and once more for each hook.
   */
  'stuck',
  /**
   * A revision is under way, and it is no retry; or its controller has not finished, and it is neither blocked nor
   * failing.
   */
  'progressing',
  /** It waits for a dependency or a source. */
  'blocked',
  /** Its newest revision failed, or its controller reports failure, keeps retrying, or has given up (`stalled`). */
  'failing',
  /**
   * Its controller has not seen the present spec, or not applied the chart that its ExternalArtifact holds
   * (`pendingChart`).
   */
  'stale',
  /** Controller and storage disagree, nothing is installed, or a Package's source or variant is absent. */
  'inconsistent',
  /** A Package's HelmRelease is missing or not healthy, or its PackageSource is not Ready. */
  'degraded',
  /** None of these. */
  'healthy',
] as const;
export type State = (typeof STATES)[number];

export interface ObjectId extends Ref {
  id: string;
  kind: string;
}

/** What a controller says of its object. */
export interface ControllerStatus extends ObjectId {
  deleting: boolean;
  suspended: boolean;
  /** The plugin's command that has suspended it. */
  heldBy?: Holder;
  /** What the main condition amounts to. `waiting` is a failure that is somebody else's. */
  phase: 'done' | 'working' | 'failed' | 'waiting';
  /** Of the main condition. */
  reason: string | undefined;
  message: string | undefined;
  /** Why it fails. The main condition may say only that a rollback succeeded, or that another attempt runs. */
  cause: string | undefined;
  /** It has failed, and the controller goes on trying. */
  retrying: boolean;
  /** Set if the controller has given up. */
  stalled?: { reason: string; message: string | undefined };
  /** The controller has not recorded that it saw the present spec. */
  behind: boolean;
}

export interface ReleaseStorage extends Partial<ReleaseRef> {
  type: 'helm' | 'remote' | 'chunked' | 'objectset';
}

/** Its revisions by rising number, or why not even their labels are known. */
export type Stored =
  | { storage: ReleaseStorage; revisions: readonly DescribedRevision[]; error?: undefined }
  | { storage?: ReleaseStorage; revisions?: undefined; error: string };

export interface AttemptedRevision {
  revision?: number;
  status: string;
  version?: string;
  error?: string;
  since?: string;
  ageSeconds?: number;
}

export interface Disagreement {
  field: 'installed' | 'revision' | 'version' | 'label';
  controller: boolean | number | string;
  storage: boolean | number | string;
}

export interface Health extends ObjectId {
  state: State;
  healthy: boolean;
  /** Undefined if nobody knows. */
  installed: boolean | undefined;
  revision?: number;
  version?: string;
  chart?: string;
  bundle?: string;
  bundleImage?: string;
  reason: string | undefined;
  message: string | undefined;
  /** Why the state is unknown. */
  error: string | undefined;
  storage?: ReleaseStorage;
  heldBy?: Holder;
  /** The reason of `Stalled`. */
  stalled?: string;
  /** These two only while it is stalled or retrying. */
  failures?: number;
  lastError?: string;
  /** The digits of the chart that is built and not yet applied. */
  pendingChart?: string;
  progressing?: AttemptedRevision;
  disagreements: Disagreement[];
}

export interface Clock {
  now: number;
  /** Overrides each release's own limit. */
  stuckAfterMs?: number;
}

export function basicStatusOf(object: KubeObject, main: Condition | undefined) {
  return {
    id: idOf(object),
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    deleting: isDeleting(object),
    suspended: isSuspended(object),
    heldBy: holderOf(object),
    reason: shown(main?.reason),
    message: shown(main?.message),
  };
}

export function isBehind(object: KubeObject, observedGeneration: number | undefined): boolean {
  return observedGeneration === undefined || observedGeneration < (object.metadata.generation ?? 0);
}

export function phaseOfReady(ready: Condition | undefined, waits: readonly string[]): ControllerStatus['phase'] {
  if (ready?.status !== 'False') return ready?.status === 'True' ? 'done' : 'working';
  return waits.includes(ready.reason ?? '') ? 'waiting' : 'failed';
}

/** Helm grants the whole timeout to each hook and to its wait. One more is slack. */
export function limitOf({ stuckAfterMs }: Clock, timeoutMs = DEFAULT_TIMEOUT_MS, hooks = 0): number {
  return stuckAfterMs ?? (2 + hooks) * timeoutMs;
}

export function isOlderThan(since: string | undefined, limitMs: number, { now }: Clock): boolean {
  return since !== undefined && now - Date.parse(since) > limitMs;
}

/** When the action of a revision that is under way began. */
export function startOf({ status, updated, deleted }: DescribedRevision): string | undefined {
  return status === 'uninstalling' ? deleted : updated;
}

/** Nothing, unless both sides are known and differ. */
export function disagreement<T extends Disagreement['storage']>(
  field: Disagreement['field'],
  controller: T | undefined,
  storage: T | undefined,
): Disagreement[] {
  const differ = controller !== undefined && storage !== undefined && controller !== storage;
  return differ ? [{ field, controller, storage }] : [];
}

interface StateSigns {
  unknown: boolean;
  stuck?: boolean;
  underWay?: boolean;
  failing?: boolean;
  inconsistent: boolean;
  degraded?: boolean;
}

export function stateOf(status: ControllerStatus, evidence: StateSigns): State {
  if (evidence.unknown) return 'unknown';
  if (status.deleting) return 'terminating';
  if (status.suspended) return 'suspended';
  if (evidence.stuck) return 'stuck';
  if (evidence.underWay && !status.retrying) return 'progressing';
  if (status.phase === 'waiting') return 'blocked';
  if (evidence.failing || status.phase === 'failed' || status.stalled || status.retrying) return 'failing';
  if (status.phase === 'working') return 'progressing';
  // This low, because Flux leaves the generation behind while it waits or retries.
  if (status.behind) return 'stale';
  if (evidence.inconsistent) return 'inconsistent';
  return evidence.degraded ? 'degraded' : 'healthy';
}

function progressOf(newest: DescribedRevision, { retrying, cause }: ControllerStatus, now: number): AttemptedRevision {
  const { revision, status, version } = newest;
  if (status === 'failed') return { revision, status, version, error: newest.description };
  const since = startOf(newest);
  const ageSeconds = since === undefined ? undefined : Math.max(Math.floor((now - Date.parse(since)) / 1000), 0);
  return { revision, status, version, error: retrying ? cause : undefined, since, ageSeconds };
}

/** What only the controller's own kind can tell. */
interface ControllerFacts {
  /** Undefined if nobody knows. */
  installed: boolean | undefined;
  stuck: boolean;
  unavailable?: boolean;
  disagreements: Disagreement[];
  attemptedVersion?: string;
  failures?: number;
}

/** The health of something that keeps revisions, from its controller's word and from storage. */
export function healthOf(status: ControllerStatus, stored: Stored, facts: ControllerFacts, now: number): Health {
  const revisions = stored.revisions ?? [];
  const [installed, newest] = [installedOf(revisions), newestOf(revisions)];
  const error = stored.error ?? installed?.error ?? revisions.findLast((one) => one.error)?.error;
  const mislabelled = revisions.findLast(({ label }) => label !== undefined);
  const disagreements = [...facts.disagreements, ...disagreement('label', mislabelled?.label, mislabelled?.status)];
  const state = stateOf(status, {
    unknown: error !== undefined,
    stuck: facts.stuck,
    underWay: newest && isUnderWay(newest),
    failing: newest?.status === 'failed' || facts.unavailable,
    inconsistent: disagreements.length > 0 || facts.installed === false,
  });
  const keepsFailing = status.retrying || status.stalled !== undefined;
  const reportsFailure = keepsFailing || status.phase === 'failed' || status.phase === 'waiting';
  // A chart that does not render leaves no record, and a rollback leaves a deployed one.
  const unrecorded = { status: 'failed', version: facts.attemptedVersion, error: status.cause };
  const attempt = newest && isUnsettled(newest) ? progressOf(newest, status, now) : undefined;
  return {
    id: status.id,
    kind: status.kind,
    namespace: status.namespace,
    name: status.name,
    state,
    healthy: state === 'healthy',
    installed: facts.installed,
    revision: installed?.revision,
    version: installed?.version,
    chart: installed?.chart,
    bundle: installed?.bundle,
    bundleImage: installed?.bundleImage,
    reason: status.reason,
    message: status.message,
    error,
    storage: stored.storage,
    heldBy: status.heldBy,
    stalled: status.stalled?.reason,
    failures: keepsFailing ? facts.failures : undefined,
    lastError: keepsFailing ? status.cause : undefined,
    progressing: attempt ?? (reportsFailure && state !== 'blocked' ? unrecorded : undefined),
    disagreements,
  };
}
