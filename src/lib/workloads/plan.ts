// From findings to repairs.
import { indexBy, sortBy } from '../base/collections.ts';
import { type JsonObject, recordAt } from '../base/json.ts';
import type { Observed, OwnerReference } from '../kube/objects.ts';
import { type Change, create, remove, update } from '../operation/change.ts';
import { finding, type Finding } from '../report/finding.ts';
import type { Audit } from './audit.ts';
import { type Assessed, needsAttention } from './findings.ts';
import { candidatesOf } from './sources.ts';
import {
  isStale,
  type MeteredObject,
  MONITOR_LABEL,
  monitorOf,
  monitorsSelecting,
  owns,
  referencesOf,
  resourcesOf,
  selects,
  type Tenant,
} from './tenant.ts';

/** While the storage's metrics are down, a bucket's Workload is the only record of these. */
const SIZES = ['s3-storage-bytes', 's3-physical-storage-bytes'];

function referenceTo({ apiVersion, kind, name, uid }: MeteredObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: false, blockOwnerDeletion: true };
}

function referencesWith(source: MeteredObject, workload: Observed): OwnerReference[] {
  const kept = referencesOf(workload).filter((reference) => !isStale(reference, source));
  return owns(source, workload) ? kept : [...kept, referenceTo(source)];
}

export function adopt(workload: Observed, source: MeteredObject): Change[] {
  return update(workload, { metadata: { ownerReferences: referencesWith(source, workload) } }, 'adopt');
}

function disown(workload: Observed, source: MeteredObject): Change[] {
  const ownerReferences = referencesOf(workload).filter(({ uid }) => uid !== source.uid);
  return update(workload, { metadata: { ownerReferences } }, 'disown');
}

/** As they are written, never recomputed. */
function sizesOf(workload: Observed): JsonObject {
  return Object.fromEntries(Object.entries(resourcesOf(workload)).filter(([key]) => SIZES.includes(key)));
}

function labelsFor(tenant: Tenant, workload: Observed, claim: MeteredObject): Observed['metadata']['labels'] {
  const { labels } = workload.metadata;
  if (selects(monitorOf(tenant, workload), claim)) return labels;
  const [first] = sortBy(monitorsSelecting(tenant, claim), ({ name }) => name);
  return first ? { ...labels, [MONITOR_LABEL]: first.name } : labels;
}

/** Sizes on a Workload that the claim does not own yet may be those of an earlier bucket, so none of them stays. */
function sizesPatch(present: Observed, claim: MeteredObject, carried: JsonObject): JsonObject | undefined {
  if (!Object.keys(carried).length) return undefined;
  if (owns(claim, present)) return { ...carried, ...sizesOf(present) };
  return Object.fromEntries(SIZES.map((size) => [size, carried[size] ?? null]));
}

/**
 * Gives the claim the Workload of its own name, in one write: were the reference written first, a kill before the sizes
 * would leave stale ones that look like the claim's own.
 */
function takeShortName(tenant: Tenant, old: Observed, claim: MeteredObject, carried: JsonObject): Change[] {
  const reason = 'take the short name';
  const present = tenant.workloads.get(claim.name);
  if (present) {
    const metadata = { labels: labelsFor(tenant, present, claim), ownerReferences: referencesWith(claim, present) };
    return update(present, { metadata, status: { resources: sizesPatch(present, claim, carried) } }, reason);
  }
  const { kind, type, operational } = recordAt(old, 'status') ?? {};
  const metadata = {
    namespace: tenant.namespace,
    name: claim.name,
    labels: labelsFor(tenant, old, claim),
    ownerReferences: [referenceTo(claim)],
  };
  const status = { kind, type, operational, resources: carried };
  return create({ apiVersion: old.apiVersion, kind: old.kind, metadata, status }, reason);
}

/** One choice for the operator: it is made whole or not at all. */
export interface WorkloadRepair {
  action: 'adopt' | 'rename' | 'prune';
  subject: Assessed;
  /** The Workload at the short name, where a rename mends a finding of its own too. */
  companion?: Assessed;
  /** In order: an old Workload is touched only once its successor is written. */
  changes: readonly Change[];
}

export interface WorkloadRepairPlan {
  audit: Audit;
  repairs: readonly WorkloadRepair[];
}

export function isPrunable({ tenant, workload, finding }: Assessed): boolean {
  if (finding !== 'monitor-gone') return finding === 'source-gone';
  // What some monitor selects is still in use, and the controller will put that monitor's label on.
  return !candidatesOf(tenant, workload)?.some((candidate) => monitorsSelecting(tenant, candidate).length);
}

function repairOf(subject: Assessed, prune: boolean): WorkloadRepair | undefined {
  const { tenant, workload, source, finding } = subject;
  if (isPrunable(subject)) return prune ? { action: 'prune', subject, changes: remove(workload, 'prune') } : undefined;
  if (!source) return undefined;
  switch (finding) {
    case 'orphan':
    case 'stale-owner':
      return { action: 'adopt', subject, changes: adopt(workload, source) };
    case 'legacy':
    case 'legacy-orphan':
    case 'legacy-shared': {
      // A shared Workload's sizes may be the other claim's, and an ownerless one's may be older than this claim.
      const carried = finding === 'legacy' ? sizesOf(workload) : {};
      const retire = finding === 'legacy-shared' ? disown(workload, source) : remove(workload, 'renamed');
      return { action: 'rename', subject, changes: [...takeShortName(tenant, workload, source, carried), ...retire] };
    }
    default:
      return undefined;
  }
}

export function repairsOf(workloads: readonly Assessed[], prune: boolean): WorkloadRepair[] {
  const faulty = workloads.filter(({ finding }) => needsAttention(finding));
  const atShortName = indexBy(
    faulty.filter(({ workload, source }) => workload.metadata.name === source?.name),
    ({ source }) => source,
  );
  const repairs = faulty
    .flatMap((subject) => repairOf(subject, prune) ?? [])
    .map((repair) =>
      repair.action === 'rename' ? { ...repair, companion: atShortName.get(repair.subject.source) } : repair,
    );
  // Adopted alone, a companion would pass its stale sizes off as the claim's.
  const companions = new Set(repairs.map(({ companion }) => companion));
  return repairs.filter(({ subject }) => !companions.has(subject));
}

export function planRepairs(audit: Audit, prune: boolean): WorkloadRepairPlan {
  return { audit, repairs: repairsOf(audit.workloads, prune) };
}

export function writesOf(repairs: readonly WorkloadRepair[]): Change[] {
  return repairs.flatMap(({ changes }) => changes);
}

export function mendedBy({ subject, companion }: WorkloadRepair): Assessed[] {
  return companion ? [subject, companion] : [subject];
}

export function leftAlone({ audit, repairs }: WorkloadRepairPlan): Assessed[] {
  const mended = new Set(repairs.flatMap(mendedBy));
  return audit.workloads.filter((assessed) => needsAttention(assessed.finding) && !mended.has(assessed));
}

export function warningsOf({ audit, repairs }: WorkloadRepairPlan): Finding[] {
  if (audit.evidence.short || !repairs.some(({ action }) => action === 'rename')) return [];
  const message =
    'no Workload shows that the controller writes short bucket names. ' +
    'If it writes long ones, it will make them again, and each renamed bucket will be billed twice.';
  return [finding('naming-unconfirmed', null, message)];
}
