// What, if anything, is wrong with one Workload.
import { timeText } from '../base/duration.ts';
import { isDeleting, type Observed } from '../kube/objects.ts';
import { bucketNamesOf, candidatesOf, isHeld, isSharedWithAnotherClaim, sourceOf } from './sources.ts';
import {
  isStale,
  type MeteredObject,
  monitorOf,
  monitorsSelecting,
  owns,
  referencesOf,
  selects,
  type Tenant,
} from './tenant.ts';

/** Which name the cluster's controller gives a Bucket app's Workload. */
export type Naming = 'prefixed' | 'short' | 'unknown';

export type WorkloadFinding =
  /** It, its source or the same bucket's other Workload is on its way out. */
  | 'deleting'
  /** It is at a bucket's old name, owned by that claim alone. The repair renames it, with its sizes. */
  | 'legacy'
  /** The same, but another claim owns it too. The repair makes the new one, and leaves this to the other claim. */
  | 'legacy-shared'
  /** The same, with no owner. The repair renames it, without its sizes. */
  | 'legacy-orphan'
  /** It names no monitor that exists. `--prune` deletes it, unless another monitor selects its source. */
  | 'monitor-gone'
  /** Its name has none of the four prefixes, as before v0.31. */
  | 'unrecognised'
  /** Its source does not exist, or it is at a bucket's old name with only other owners. `--prune` deletes it. */
  | 'source-gone'
  /** Two claims fit equally well, or it has a short name that the controller does not write. */
  | 'conflict'
  /** Its monitor does not select its source. */
  | 'not-selected'
  /** It refers to an earlier object of that name. The repair sets the owner. */
  | 'stale-owner'
  /** Its source does not own it. The repair sets the owner. */
  | 'orphan'
  /** Its source owns it, so both go together. */
  | 'ok'
  /** It depends on the bucket naming, which is unknown: pass `--bucket-names`. */
  | 'undecided';

export interface Assessed {
  tenant: Tenant;
  workload: Observed;
  source: MeteredObject | undefined;
  finding: WorkloadFinding;
  /** Since when it has had that finding, where an object tells. */
  since?: string;
}

export function needsAttention(finding: WorkloadFinding): boolean {
  return finding !== 'ok' && finding !== 'deleting';
}

type MeteredWorkload = Omit<Assessed, 'finding'>;

function isGoing({ tenant, workload, source }: MeteredWorkload): boolean {
  if (isDeleting(workload) || source?.deleting) return true;
  const names = source && bucketNamesOf(source);
  const twin = names && tenant.workloads.get(workload.metadata.name === names.long ? names.short : names.long);
  return twin !== undefined && isDeleting(twin);
}

/** At the long name, where a controller that writes short names would no longer write. */
function isOld(tenant: Tenant, workload: Observed, claim: MeteredObject): boolean {
  const names = bucketNamesOf(claim);
  if (names?.long !== workload.metadata.name) return false;
  return monitorsSelecting(tenant, claim).length > 0 && !isHeld(tenant, names.short, claim);
}

function findingOfOld(tenant: Tenant, workload: Observed, claim: MeteredObject): WorkloadFinding | undefined {
  if (owns(claim, workload)) return isSharedWithAnotherClaim(tenant, workload, claim) ? 'legacy-shared' : 'legacy';
  if (!selects(monitorOf(tenant, workload), claim)) return undefined;
  // Adopting one that a former claim of this name owned would pass that claim's sizes off as this one's.
  return referencesOf(workload).length ? 'source-gone' : 'legacy-orphan';
}

/** The first finding that fits. */
function findingUnder(naming: 'prefixed' | 'short', subject: MeteredWorkload): WorkloadFinding {
  const { tenant, workload, source } = subject;
  if (isGoing(subject)) return 'deleting';
  if (naming === 'short' && source && isOld(tenant, workload, source)) {
    const finding = findingOfOld(tenant, workload, source);
    if (finding) return finding;
  }

  const monitor = monitorOf(tenant, workload);
  if (!monitor) return 'monitor-gone';
  if (!source) {
    const candidates = candidatesOf(tenant, workload);
    if (!candidates) return 'unrecognised';
    return candidates.length ? 'conflict' : 'source-gone';
  }
  if (naming === 'prefixed' && bucketNamesOf(source)?.short === workload.metadata.name) return 'conflict';
  if (!selects(monitor, source)) return 'not-selected';
  if (referencesOf(workload).some((reference) => isStale(reference, source))) return 'stale-owner';
  return owns(source, workload) ? 'ok' : 'orphan';
}

function sinceOf(finding: WorkloadFinding, { workload, source }: MeteredWorkload): string | undefined {
  if (finding === 'deleting') return workload.metadata.deletionTimestamp;
  // Its owner had gone, at the latest, when the source of that name was made again.
  const isReplaced = finding === 'stale-owner' || finding === 'source-gone';
  return isReplaced && source?.created ? timeText(source.created) : undefined;
}

export function assess(tenant: Tenant, workload: Observed, naming: Naming): Assessed {
  const source = sourceOf(tenant, workload);
  const subject = { tenant, workload, source };
  const finding = findingUnder(naming === 'unknown' ? 'prefixed' : naming, subject);
  const differs = naming === 'unknown' && finding !== findingUnder('short', subject);
  return differs ? { ...subject, finding: 'undecided' } : { ...subject, finding, since: sinceOf(finding, subject) };
}

export function assessTenant(tenant: Tenant, naming: Naming): Assessed[] {
  return Array.from(tenant.workloads.values(), (workload) => assess(tenant, workload, naming));
}
