import { groupBy, sortBy } from '../../base/collections.ts';
import { count, someOf } from '../../base/words.ts';
import { failuresFirst, type Verdict } from '../check.ts';
import type { NodeReport } from '../node/index.ts';
import type { PlatformReport } from '../platform/index.ts';
import { type CheckResult, type ReportedFinding, type Results, VERDICTS } from '../run.ts';
import {
  accent,
  type Block,
  dim,
  facts,
  sections,
  strong,
  table,
  type Text,
  type Tone,
  toned,
} from '../../report/text.ts';
import { leftOut } from '../../report/findings-view.ts';

const MOST_FINDINGS = 10;
const TONES: Record<Verdict, Tone> = { unknown: 'bad', fail: 'bad', warn: 'warn', pass: 'good', skipped: 'dim' };

/** What each overall verdict means to the operator. */
type Meanings = Record<Results['verdict'], string>;

function badge(verdict: Verdict): Text {
  return strong(toned(TONES[verdict], verdict.toUpperCase()));
}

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

/** Without --to, half of the checks are skipped. They share a line for each reason, unless the output is wide. */
function overview(checks: readonly CheckResult[], wide: boolean): Block[] {
  const folded = wide ? [] : having(checks, 'skipped');
  return [
    table(['VERDICT', 'CHECK', 'SUMMARY'], checks.filter((check) => !folded.includes(check)).map(row)),
    ...[...groupBy(folded, ({ summary }) => summary)].map(([why, group]) =>
      dim(`skipped  ${group.map(({ id }) => id).join(', ')} (${why})`),
    ),
  ];
}

function findingView({ object, verdict, reason, message, related = [], command }: ReportedFinding, wide: boolean) {
  return [
    ['  ', toned(TONES[verdict], verdict), ' ', strong(object), `: ${message} `, dim(`(${reason})`)],
    ...(related.length ? [['      ', dim(`related: ${someOf(related, wide ? Infinity : 3)}`)]] : []),
    ...(command ? [{ unbroken: ['      ', accent(command)] }] : []),
  ];
}

function findingsView({ id, verdict, findings, remedy }: CheckResult, wide: boolean): Block[] {
  // Failures go first, so that a cut list never hides one behind warnings.
  const ranked = failuresFirst(findings);
  const shown = wide ? ranked : ranked.slice(0, MOST_FINDINGS);
  return [
    [
      badge(verdict),
      ' ',
      strong(id),
      `: ${count(findings.length, 'finding')}${verdict === 'unknown' ? ' in what could be read' : ''}`,
    ],
    ...shown.flatMap((finding) => findingView(finding, wide)),
    ...leftOut(ranked.length - shown.length),
    ['  ', strong('Remedy: '), remedy ?? ''],
  ];
}

/** One failed read often leaves many checks unknown, so each cause is told once. */
function unknownViews(checks: readonly CheckResult[]): Block[][] {
  return [...groupBy(having(checks, 'unknown'), ({ summary }) => summary)].map(([cause, affected]) => [
    [badge('unknown'), ' ', strong(affected.map(({ id }) => id).join(', '))],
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
  );
  return sections(
    [[badge(verdict), ' ', strong(meanings[verdict])]],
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
