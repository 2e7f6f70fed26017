import { groupBy, sortBy } from '../../base/collections.ts';
import { count, someOf } from '../../base/words.ts';
import type { Verdict } from '../check.ts';
import type { NodeReport } from '../node/index.ts';
import type { PlatformReport } from '../platform/index.ts';
import { type CheckResult, type Results, VERDICTS } from '../run.ts';
import { type Block, dim, facts, good, heading, sections, strong, table, type Text, toned } from '../../report/text.ts';
import { RELEASE_RULES } from '../rules/index.ts';
import { badge, findingsView, TONES } from './findings.ts';

const MOST_FOLDED = 6;
const RULE_IDS = new Set(RELEASE_RULES.map(({ id }) => id));
/** What these find is often the cause of what the others find, and each of what those after it find. */
const CAUSES = ['path', 'nodes', 'ovn', 'linstor', 'api-services', 'webhooks', 'sources', 'stamp', 'releases'];

/** What each overall verdict means to the operator. */
type Meanings = Record<Results['verdict'], string>;

function having(checks: readonly CheckResult[], verdict: Verdict): CheckResult[] {
  return checks.filter((check) => check.verdict === verdict);
}

function tally(checks: readonly CheckResult[]): string {
  const amounts = VERDICTS.map((verdict) => [having(checks, verdict).length, verdict] as const);
  return amounts.flatMap(([amount, verdict]) => (amount ? [`${amount} ${verdict}`] : [])).join(', ');
}

function row({ id, verdict, summary }: CheckResult): Text[] {
  if (verdict === 'skipped') return [verdict, id, summary].map(dim);
  return [toned(TONES[verdict], verdict), id, verdict === 'unknown' ? 'could not be checked: see below' : summary];
}

/** Most checks have nothing to say on any one run. They share a line, unless the output is wide. */
function overview(checks: readonly CheckResult[], wide: boolean): Block[] {
  const head = ['VERDICT', 'CHECK', 'SUMMARY'];
  if (wide) return [table(head, checks.map(row))];
  const quietRules = having(checks, 'pass').filter(({ id, findings }) => RULE_IDS.has(id) && !findings.length);
  const rows = checks.filter((check) => check.verdict !== 'skipped' && !quietRules.includes(check)).map(row);
  const ids = (group: readonly CheckResult[]) =>
    someOf(
      group.map(({ id }) => id),
      MOST_FOLDED,
    );
  const skipped = [...groupBy(having(checks, 'skipped'), ({ summary }) => summary)];
  return [
    table(head, [
      ...rows,
      ...(quietRules.length ? [[good('pass'), count(quietRules.length, 'release rule'), ids(quietRules)]] : []),
    ]),
    ...skipped.map(([why, group]) => dim(`skipped  ${ids(group)} (${why})`)),
  ];
}

/** One failed read often leaves many checks unknown, so each cause is told once. */
function unknownViews(checks: readonly CheckResult[]): Block[][] {
  return [...groupBy(having(checks, 'unknown'), ({ summary }) => summary)].map(([cause, affected]) => [
    heading(2, [badge('unknown'), ' ', affected.map(({ id }) => id).join(', ')]),
    `  ${cause}`,
  ]);
}

/** The verdict again, for the end of a report whose top has scrolled away. */
function closing({ verdict, checks }: Results, meaning: string): Block[] {
  const named = (['unknown', 'fail', 'warn'] as const).flatMap((kind) => {
    const ids = having(checks, kind).map(({ id }) => id);
    return ids.length ? [`${kind}: ${someOf(ids, 6)}`] : [];
  });
  return named.length ? [[badge(verdict), ` ${meaning} `, dim(`(${named.join('; ')})`)]] : [];
}

function reportView(results: Results, meanings: Meanings, about: [string, Text][], wide: boolean): Block[] {
  const { verdict, checks } = results;
  const withFindings = sortBy(
    checks.filter(({ findings }) => findings.length),
    (check) => VERDICTS.indexOf(check.verdict),
    ({ id }) => (CAUSES.includes(id) ? CAUSES.indexOf(id) : CAUSES.length),
  );
  return sections(
    [heading(1, [badge(verdict), ' ', meanings[verdict]])],
    facts([...about, ['Checks', tally(checks)]]),
    overview(checks, wide),
    ...unknownViews(checks),
    ...withFindings.map((check) => findingsView(check, wide)),
    closing(results, meanings[verdict]),
  );
}

export function nodeReportView(report: NodeReport, wide: boolean): Block[] {
  const meanings = {
    unknown: `Cannot tell whether ${report.node} can be drained.`,
    fail: `Do not drain ${report.node} yet.`,
    warn: `${report.node} can be drained, once you have read the warnings.`,
    pass: `${report.node} can be drained and rebooted.`,
  };
  return reportView(report, meanings, [['Context', report.context ?? '(none)']], wide);
}

export function platformReportView(report: PlatformReport, wide: boolean): Block[] {
  const { context, installed, to } = report;
  const state = to ? `ready for ${to}` : 'healthy';
  const meanings = {
    unknown: `Cannot tell whether the platform is ${state}.`,
    fail: `The platform is not ${state}.`,
    warn: to ? `Nothing blocks ${to}, but read the warnings first.` : 'No check fails, but read the warnings.',
    pass: `The platform is ${state}.`,
  };
  const release = [installed ?? 'unknown', to ? ` → ${to}` : ''];
  const about: [string, Text][] = [
    ['Context', context ?? '(none)'],
    ['Release', release],
  ];
  return reportView(report, meanings, about, wide);
}
