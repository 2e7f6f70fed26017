// What a check is made of.
import { groupBy, sortBy, unique } from '../base/collections.ts';
import type { Failure } from '../base/errors.ts';
import { count } from '../base/words.ts';
import type { Finding } from '../report/finding.ts';
import { idOf, type KubeObject } from '../kube/objects.ts';

export type Verdict = 'unknown' | 'fail' | 'warn' | 'pass' | 'skipped';

export interface Extras {
  /** Other objects that the finding is about. */
  related?: readonly string[];
  /** The arguments of a kubectl command that mends or explains it. None may hold a space. */
  kubectl?: string;
}

export interface CheckFinding<Reason extends string = string> extends Finding, Extras {
  object: string;
  reason: Reason;
  verdict: 'fail' | 'warn';
}

export interface Outcome {
  verdict: Verdict;
  summary: string;
  remedy?: string;
  findings: readonly CheckFinding[];
}

/** A `Failure` that `run` throws makes the check `unknown`, so a check never handles a failed read itself. */
export interface Check<Context> {
  id: string;
  run(context: Context): Promise<Outcome>;
}

function findingsOf(verdict: CheckFinding['verdict']) {
  return <Reason extends string>(
    reason: Reason,
    object: KubeObject | string,
    message: string,
    extras?: Extras,
  ): CheckFinding<Reason> => ({
    object: typeof object === 'string' ? object : idOf(object),
    verdict,
    reason,
    message,
    ...extras,
  });
}

export const fail = findingsOf('fail');
export const warn = findingsOf('warn');

export function skipped(why: string): Outcome {
  return { verdict: 'skipped', summary: why, findings: [] };
}

export function passed(summary: string): Outcome {
  return { verdict: 'pass', summary, findings: [] };
}

export function failuresFirst<T extends Pick<CheckFinding, 'verdict'>>(findings: readonly T[]): T[] {
  return sortBy(findings, ({ verdict }) => (verdict === 'fail' ? 0 : 1));
}

/**
 * The outcome of a rule's answers, one for each object; `undefined` stands for an object that is fine. `clean` is the
 * summary if all are. The type of `remedies` sees to it that no reason goes without one.
 */
export function judged<Reason extends string>(
  answers: readonly (CheckFinding<Reason> | undefined)[],
  clean: string,
  remedies: Readonly<Record<NoInfer<Reason>, string>>,
): Outcome {
  const findings = sortBy(
    answers.filter((answer) => answer !== undefined),
    ({ object }) => object,
  );
  const ranked = failuresFirst(findings);
  if (!ranked[0]) return passed(clean);
  const byReason = [...groupBy(ranked, ({ reason }) => reason)];
  return {
    verdict: ranked[0].verdict,
    summary: byReason.map(([reason, { length }]) => `${length} ${reason}`).join(', '),
    remedy: unique(byReason.map(([reason]) => remedies[reason])).join(' '),
    findings,
  };
}

/** `outcome`, made unknown if some of what it needs could not be read. What it found in the rest is kept. */
export function incomplete(outcome: Outcome, failures: readonly Pick<Failure, 'message' | 'next'>[]): Outcome {
  const [first] = failures;
  if (!first) return outcome;
  const others = unique(failures.map(({ message }) => message)).length - 1;
  const cause = `${first.message.replace(/\.$/, '')}${others ? ` (and ${count(others, 'other failure')})` : ''}`;
  return { ...outcome, verdict: 'unknown', summary: first.next ? `${cause}. ${first.next}` : cause };
}
