import { attempt, UsageError } from '../base/errors.ts';
import type { Reporter } from '../report/reporter.ts';
import { kubectl as kubectlLine } from '../kube/command-lines.ts';
import { type Check, type CheckFinding, incomplete, type Outcome, skipped, type Verdict } from './check.ts';

/** Worst first. */
export const VERDICTS = ['unknown', 'fail', 'warn', 'pass', 'skipped'] as const satisfies readonly Verdict[];

export interface ReportedFinding extends Omit<CheckFinding, 'kubectl'> {
  /** A command line that mends or explains the finding. */
  command?: string;
}

export interface CheckResult extends Omit<Outcome, 'findings'> {
  id: string;
  findings: ReportedFinding[];
}

export interface Results {
  verdict: Exclude<Verdict, 'skipped'>;
  checks: CheckResult[];
}

export interface RunOptions {
  skip: ReadonlySet<string>;
  reporter: Reporter;
}

/** The IDs in the values of `--skip`. */
export function parseSkip(values: readonly string[], checks: readonly { id: string }[]): Set<string> {
  const known = checks.map(({ id }) => id);
  const ids = values.flatMap((value) => value.split(',').map((id) => id.trim())).filter(Boolean);
  const unknown = ids.filter((id) => !known.includes(id));
  if (unknown.length) {
    throw new UsageError(`--skip: there is no check ${unknown.map((id) => `"${id}"`).join(' or ')}`, {
      next: `Choose from: ${known.join(', ')}.`,
    });
  }
  return new Set(ids);
}

async function outcomeOf<Context>(check: Check<Context>, context: Context): Promise<Outcome> {
  const result = await attempt(check.run(context));
  return result.ok ? result.value : incomplete({ verdict: 'unknown', summary: '', findings: [] }, [result.error]);
}

function reported({ kubectl, related, ...finding }: CheckFinding): ReportedFinding {
  return {
    ...finding,
    ...(related && { related: related.toSorted() }),
    ...(kubectl && { command: kubectlLine(kubectl) }),
  };
}

/** Runs all checks side by side. One that cannot read what it needs is `unknown`, and holds no other up. */
export async function runChecks<Context>(
  checks: readonly Check<Context>[],
  context: Context,
  { skip, reporter }: RunOptions,
): Promise<Results> {
  let done = 0;
  const results = await Promise.all(
    checks.map(async (check) => {
      const outcome = skip.has(check.id) ? skipped('left out by --skip') : await outcomeOf(check, context);
      reporter.progress('Checking', { done: ++done, total: checks.length });
      return { id: check.id, ...outcome, findings: outcome.findings.map(reported) };
    }),
  );
  const worst = VERDICTS.find((verdict) => results.some((result) => result.verdict === verdict));
  return { verdict: worst === undefined || worst === 'skipped' ? 'pass' : worst, checks: results };
}
