// How a run that did not fail ends.
import { count } from '../../../base/words.ts';
import { platformReportView } from '../../../checks/views/platform.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { bad, type Block, dim, good, nextStepView, sections, warn } from '../../../report/text.ts';
import type { UpgradeAgenda, UpgradeReport } from '../agenda.ts';
import type { Verification } from '../verify.ts';
import { standingOf, waysOn } from './standing.ts';

function verifiedView(to: string, { report, damage, baselineFile }: Verification, wide: boolean): Block[] {
  const findings = report.verdict === 'pass' && !wide ? [] : platformReportView(report, wide);
  if (!damage.length) {
    const saved = dim(`The baseline from before the upgrade is in ${baselineFile}.`);
    return sections(findings, [
      [good('Done: '), `Cozystack ${to} has arrived, and all that worked before still does.`],
      saved,
    ]);
  }
  const commands = [kubectl(['cozy', 'platform', 'check', '--baseline', baselineFile])];
  const harmed = new Set(damage.map(({ object }) => object)).size;
  return sections(findings, [
    [
      bad('Needs attention: '),
      `Cozystack ${to} has arrived, but the findings above name ${count(harmed, 'object')} that it broke or lost.`,
    ],
    ...nextStepView({ next: 'Some may only be settling. Mend the rest, and compare again.', commands }),
  ]);
}

export function endingView(
  { result }: UpgradeReport,
  { to, course, verification }: UpgradeAgenda,
  wide: boolean,
): Block[] {
  if (verification && result === 'done') return ['', ...verifiedView(to, verification, wide)];
  if (!course || result !== 'paused') return [];
  const { state, migrations } = course;
  return [
    '',
    [warn('Paused: '), `the upgrade to ${to} goes on with stage ${state.stage}.`],
    ...standingOf(state, migrations.stamp),
    ...nextStepView(waysOn(state)),
  ];
}
