// The two commands' results, as JSON and YAML have them.
import { recordOf } from '../../operation/change.ts';
import { labelOf } from '../../kube/objects.ts';
import type { Outcome } from './apply.ts';
import { type Assessed, needsAttention } from './findings.ts';
import { leftAlone, type RepairPlan, warningsOf } from './plan.ts';
import type { Survey } from './survey.ts';
import { MONITOR_LABEL, resourcesOf } from './tenant.ts';
import { totalsRecord } from './totals.ts';

function rowOf({ tenant, workload, finding }: Assessed) {
  return { namespace: tenant.namespace, name: workload.metadata.name, finding };
}

export function hasFaults({ workloads, conflicts }: Survey): boolean {
  return conflicts.length > 0 || workloads.some(({ finding }) => needsAttention(finding));
}

export function listReport({ naming, workloads, conflicts, totals }: Survey) {
  return {
    bucketNames: naming,
    workloads: workloads.map(({ tenant, workload, source, finding }) => ({
      namespace: tenant.namespace,
      name: workload.metadata.name,
      monitor: labelOf(workload, MONITOR_LABEL) || null,
      source: source ? { kind: source.kind, name: source.name } : null,
      finding,
      resources: resourcesOf(workload),
    })),
    conflicts,
    totals: totalsRecord(totals),
  };
}

export function repairReport(plan: RepairPlan, { results, changes, warnings, totals, backup }: Outcome) {
  const { survey } = plan;
  return {
    bucketNames: survey.naming,
    repairs: survey.workloads.flatMap((assessed) => {
      const result = results.get(assessed);
      return result ? [{ ...rowOf(assessed), result }] : [];
    }),
    left: leftAlone(plan).map(rowOf),
    conflicts: survey.conflicts,
    totals: { before: totalsRecord(survey.totals), after: totalsRecord(totals) },
    backup,
    changes: changes.map(recordOf),
    warnings: [...warningsOf(plan), ...warnings],
  };
}
