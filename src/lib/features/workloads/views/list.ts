import { groupBy } from '../../../base/collections.ts';
import { count } from '../../../base/words.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { labelOf } from '../../../kube/objects.ts';
import { type Assessed, needsAttention } from '../findings.ts';
import { repairsOf } from '../plan.ts';
import type { Survey } from '../survey.ts';
import { MONITOR_LABEL } from '../tenant.ts';
import { sumOf } from '../totals.ts';
import { type Block, joined, NONE, sections, nextStepView, table, type Text } from '../../../report/text.ts';
import { amountsText, totalsView } from './amounts.ts';
import { conflictsView, findingText, namingView, sourceText } from './findings.ts';

function row({ workload, source, finding }: Assessed, wide: boolean): Text[] {
  return [
    workload.metadata.name,
    findingText(finding),
    ...(wide ? [labelOf(workload, MONITOR_LABEL) || NONE] : []),
    source ? sourceText(source, wide) : NONE,
    amountsText(sumOf([workload]), wide),
  ];
}

function summary({ workloads, tenants }: Survey): Text {
  const groups = Array.from(groupBy(workloads, ({ finding }) => finding));
  return [
    `${count(workloads.length, 'Workload')} in ${count(tenants.length, 'namespace')}: `,
    joined(groups.map(([finding, { length }]) => [`${length} `, findingText(finding)])),
  ];
}

function nextStep({ workloads, choice }: Survey, namespace: string | undefined): Block[] {
  if (!workloads.some(({ finding }) => needsAttention(finding))) return [];
  const command = [
    'cozy workloads adopt-orphans',
    namespace && `-n ${namespace}`,
    choice !== 'auto' && `--bucket-names ${choice}`,
    repairsOf(workloads, true).some(({ action }) => action === 'prune') && '--prune',
    '--dry-run',
  ];
  return nextStepView({ next: 'See what can be repaired:', commands: [kubectl(command.filter(Boolean).join(' '))] });
}

export function listView(survey: Survey, namespace: string | undefined, wide: boolean): Block[] {
  if (!survey.workloads.length) return [`No Workloads in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`];
  const head = [
    ...(namespace ? [] : ['NAMESPACE']),
    'NAME',
    'FINDING',
    ...(wide ? ['MONITOR'] : []),
    'SOURCE',
    'RESOURCES',
  ];
  const rows = survey.workloads.map((assessed) => [
    ...(namespace ? [] : [assessed.tenant.namespace]),
    ...row(assessed, wide),
  ]);
  return sections([table(head, rows)], totalsView(survey.totals, wide), [
    summary(survey),
    ...namingView(survey),
    ...conflictsView(survey),
    ...nextStep(survey, namespace),
  ]);
}
