// What each kind of extension says of itself. Only this much of an object is kept as its page arrives.
import { parseDuration } from '../../base/duration.ts';
import { listAt, numberAt, recordAt, stringAt, stringsAt, valueAt } from '../../base/json.ts';
import { isSuspended, PLATFORM_PACKAGE, platformValues } from '../../cozystack/platform.ts';
import { shown } from '../../helm/details.ts';
import { type HelmStorage, type Snapshot, snapshotsOf, storageOf } from '../../helm/flux.ts';
import {
  type Condition,
  conditionOf,
  idOf,
  isDeleting,
  type KubeObject,
  labelOf,
  type Ref,
} from '../../kube/objects.ts';
import { firstLinkOf, type Link } from './sources.ts';

const BLOCKING_REASONS = new Set(['DependencyNotReady', 'SourceNotReady', 'ArtifactFailed']);

/** What the main condition amounts to. `blocked` is a failure that is somebody else's. */
export type Verdict = 'done' | 'working' | 'failed' | 'blocked';

export interface Identity extends Ref {
  id: string;
  kind: string;
}

interface Common extends Identity {
  deleting: boolean;
  suspended: boolean;
  verdict: Verdict;
  reason: string | undefined;
  message: string | undefined;
  /** The controller has not recorded that it saw the present spec. */
  behind: boolean;
}

export interface ReleaseClaim extends Common {
  kind: 'HelmRelease';
  storage: HelmStorage;
  snapshots: Snapshot[];
  lastAttempted: string | undefined;
  /** Helm's time limit for each status that is under way. */
  timeoutsMs: Readonly<Record<string, number | undefined>>;
  package: string | undefined;
  dependsOn: Ref[];
  source: Link | undefined;
}

export interface OlmClaim extends Common {
  kind: 'ClusterExtension';
  installed: boolean | undefined;
  version: string | undefined;
  unavailable: boolean;
}

export interface PackageClaim extends Common {
  kind: 'Package';
  variant: string;
  ignoredDependencies: string[];
  switchedOff: string[];
  /** Only the platform's own Package has any. */
  disabledPackages: string[];
}

export type Claim = ReleaseClaim | OlmClaim | PackageClaim;

function commonOf(object: KubeObject, main: Condition | undefined) {
  return {
    id: idOf(object),
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    deleting: isDeleting(object),
    suspended: isSuspended(object),
    reason: shown(main?.reason),
    message: shown(main?.message),
  };
}

function isBehind(object: KubeObject, observedGeneration: number | undefined): boolean {
  return observedGeneration === undefined || observedGeneration < (object.metadata.generation ?? 0);
}

function readyVerdict(ready: Condition | undefined): Verdict {
  if (ready?.status !== 'False') return ready?.status === 'True' ? 'done' : 'working';
  return BLOCKING_REASONS.has(ready.reason ?? '') ? 'blocked' : 'failed';
}

function timeoutsOf(release: KubeObject): ReleaseClaim['timeoutsMs'] {
  const timeout = (...path: string[]) => {
    const text = stringAt(release, 'spec', ...path, 'timeout');
    return text ? parseDuration(text) : undefined;
  };
  const general = timeout();
  return {
    'pending-install': timeout('install') ?? general,
    'pending-upgrade': timeout('upgrade') ?? general,
    'pending-rollback': timeout('rollback') ?? general,
    uninstalling: timeout('uninstall') ?? general,
  };
}

export function releaseClaim(release: KubeObject): ReleaseClaim {
  const ready = conditionOf(release, 'Ready');
  const snapshots = snapshotsOf(release);
  return {
    kind: 'HelmRelease',
    verdict: readyVerdict(ready),
    behind: isBehind(release, numberAt(release, 'status', 'observedGeneration')),
    storage: storageOf(release, snapshots),
    snapshots,
    lastAttempted: shown(stringAt(release, 'status', 'lastAttemptedRevision')),
    timeoutsMs: timeoutsOf(release),
    package: labelOf(release, 'cozystack.io/package'),
    dependsOn: listAt(release, 'spec', 'dependsOn').map((entry) => ({
      namespace: stringAt(entry, 'namespace') || release.metadata.namespace,
      name: stringAt(entry, 'name') ?? '',
    })),
    source: firstLinkOf(release),
    ...commonOf(release, ready),
  };
}

export function olmClaim(extension: KubeObject): OlmClaim {
  const main = conditionOf(extension, 'Progressing');
  const failed = main?.status === 'False' || main?.reason === 'Retrying';
  const done = main?.status === 'True' && main.reason === 'Succeeded';
  const installed = conditionOf(extension, 'Installed')?.status;
  return {
    kind: 'ClusterExtension',
    verdict: failed ? 'failed' : done ? 'done' : 'working',
    behind: isBehind(extension, main?.observedGeneration),
    installed: installed === 'True' || installed === 'False' ? installed === 'True' : undefined,
    version: shown(stringAt(extension, 'status', 'install', 'bundle', 'version')),
    unavailable: conditionOf(extension, 'Available')?.status === 'False',
    ...commonOf(extension, main),
  };
}

export function packageClaim(object: KubeObject): PackageClaim {
  const ready = conditionOf(object, 'Ready');
  const verdict = readyVerdict(ready);
  const components = recordAt(object, 'spec', 'components') ?? {};
  const isPlatform = object.metadata.name === PLATFORM_PACKAGE.name;
  return {
    kind: 'Package',
    verdict: verdict === 'failed' && ready?.reason === 'DependenciesNotReady' ? 'blocked' : verdict,
    behind: false,
    variant: stringAt(object, 'spec', 'variant') || 'default',
    ignoredDependencies: stringsAt(object, 'spec', 'ignoreDependencies'),
    switchedOff: Object.keys(components).filter((name) => valueAt(components, name, 'enabled') === false),
    disabledPackages: isPlatform ? stringsAt(platformValues(object), 'bundles', 'disabledPackages') : [],
    ...commonOf(object, ready),
  };
}
