// `--wait` and `--watch`: repeats the pass, as the controller would.
import { formatDuration } from '../base/duration.ts';
import { attempt, Failure, UsageError } from '../base/errors.ts';
import { poll } from '../base/poll.ts';
import { someOf } from '../base/words.ts';
import { readText } from '../input/text.ts';
import type { Run } from '../operation/operation.ts';
import { describeFinding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import type { PlanRequest } from './command-lines.ts';
import { FIRST_PASS, LATER_PASSES, type Pass, PlanGone, planPass, readAgain, runPass, WriteRefused } from './pass.ts';
import { isSameSpec } from './plan/plan.ts';
import { parsePlanFile, type PlanSource } from './plan/source.ts';
import { type GroupProgress, groupsIn, namesIn } from './progress.ts';
import { loadPlan, type NodeUpgradeState } from './state.ts';

/**
 * Gives the last good plan in `file`. It reads by path each time, because a file watcher loses a file that is renamed
 * over or whose symlink is swapped, as in a mounted ConfigMap. `accept` throws for a plan that cannot be used.
 */
function watchPlanFile(
  file: string,
  first: PlanSource,
  accept: (source: PlanSource) => Promise<unknown>,
  reporter: Reporter,
): () => Promise<PlanSource> {
  let good = first;
  let lastProblem: string | undefined;
  const specOf = async (source: PlanSource) => (await source.load()).spec;

  async function reload(): Promise<PlanSource> {
    const source = await parsePlanFile(file, await readText(file));
    if (source.name !== first.name)
      throw new UsageError(`${file}: the plan's name has changed from ${first.name} to ${source.name}`);
    await accept(source);
    return source;
  }

  return async () => {
    const read = await attempt(reload());
    if (read.ok) {
      if (!isSameSpec(await specOf(read.value), await specOf(good)))
        reporter.note(`${file} has changed; following the new plan.`);
      else if (lastProblem) reporter.note(`${file} is valid again.`);
      good = read.value;
    } else if (read.error.message !== lastProblem) {
      reporter.warn(`${read.error.message}. The last good plan stays.`);
    }
    lastProblem = read.ok ? undefined : read.error.message;
    return good;
  };
}

const MOST_NAMED = 20;
export const NODES_CARRY_ON = 'Nodes that were handed over carry on. Run the command again to go on with the rest.';

export interface Following {
  /** End as soon as the plan is finished, or cannot finish. Without it, only the time limit or an interrupt ends the run. */
  wait: boolean;
  /** The plan file to read again before each pass. */
  watch: string | undefined;
  /** Counts from before the first pass. */
  timeoutMs: number | undefined;
  intervalMs: number;
}

interface Ending {
  /** The last state that could be read. */
  last: NodeUpgradeState;
  failure?: Failure;
}

function whatIsLeft(group: GroupProgress): string {
  if (!group.members.length) return `Group ${group.name}: it has no nodes`;
  const left = group.members
    .filter(({ state }) => state !== 'done')
    .map(({ node, state }) => `${node.name} (${state})`);
  return `Group ${group.name}: ${someOf(left, MOST_NAMED) || 'the executor has not ended its run'}`;
}

function unfinished({ groups }: NodeUpgradeState): string[] {
  return groups.filter(({ phase }) => phase !== 'Complete').map(whatIsLeft);
}

/** Why more waiting is of no use, if that is so. */
export function deadEnd(current: NodeUpgradeState): Failure | undefined {
  const failed = groupsIn(current, 'Error').flatMap((group) => namesIn(group, 'error'));
  const { failure, remedy } = current.executorState;
  const explanation = { ...remedy, details: failure ? [failure] : [] };
  if (failed.length) return new Failure(`the upgrade failed on ${someOf(failed, MOST_NAMED)}`, explanation);
  if (failure !== undefined) {
    const groups = someOf(current.groups.map(({ name }) => name));
    return new Failure(`the run for group ${groups} failed, though its kubelets are at the target`, explanation);
  }
  if (current.finished || groupsIn(current, 'Progressing').length) return undefined;
  const empty = groupsIn(current, 'Unknown').map(({ name }) => name);
  return new Failure(`the plan cannot finish, because no node is in group ${someOf(empty, MOST_NAMED)}`, {
    details: unfinished(current),
    next: "Correct the group's labels, or take it out of the plan.",
  });
}

function timedOut(last: NodeUpgradeState, timeoutMs: number, problems: readonly string[]): Failure {
  return new Failure(`the plan is not known to be finished after ${formatDuration(timeoutMs)}`, {
    details: [...unfinished(last), ...problems],
    next: NODES_CARRY_ON,
  });
}

/** Makes the first pass, which is never cut short and whose failure is thrown, and then the others. */
export async function follow(
  run: Run,
  request: PlanRequest,
  first: Pass,
  { wait, watch, timeoutMs, intervalMs }: Following,
  onState: (current: NodeUpgradeState) => void,
): Promise<Ending> {
  const { reporter } = run;
  const started = performance.now();
  const accept = (source: PlanSource) => loadPlan(source, first.before.executor, request.to);
  const reload = watch && request.file ? watchPlanFile(watch, request.file, accept, reporter) : undefined;
  let last = await runPass(run, FIRST_PASS, request, first);
  let problems = last.blockers.map(describeFinding);
  let unread = false;

  async function pass(within: Run): Promise<void> {
    const current = { ...request, file: (await reload?.()) ?? request.file };
    // The problem may be a kind that is being installed.
    if (problems.length) within.reader.rediscover();
    last = await readAgain(within.reader, current, last);
    last = await runPass(within, LATER_PASSES, current, planPass(last));
  }

  /** A control plane that is being upgraded does not always answer, so most failures only skip a pass. */
  async function tryPass(signal: AbortSignal): Promise<Failure | undefined> {
    const result = await attempt(pass(run.within(signal)));
    signal.throwIfAborted();
    if (!result.ok && (result.error instanceof PlanGone || (wait && result.error instanceof WriteRefused)))
      return result.error;
    const known = new Set(problems);
    unread = !result.ok;
    problems = result.ok
      ? last.blockers.map(describeFinding)
      : [[result.error.message, ...result.error.details].join('; ')];
    for (const problem of problems.filter((text) => !known.has(text)))
      reporter.warn(`passes are skipped for now: ${problem}`);
    if (known.size && !problems.length) reporter.note('Passes go on.');
    return undefined;
  }

  let round = 0;
  const remainingMs = timeoutMs === undefined ? undefined : Math.max(timeoutMs - (performance.now() - started), 0);
  const ending = await poll<Ending>(
    { timeoutMs: remainingMs, intervalMs, signal: run.cluster.signal },
    async (signal) => {
      const fatal = round++ ? await tryPass(signal) : undefined;
      if (fatal) return { last, failure: fatal };
      onState(last);
      if (!wait || unread) return undefined;
      const failure = deadEnd(last);
      return failure || (last.finished && !problems.length) ? { last, failure } : undefined;
    },
  );
  if (ending) return ending;
  const isKnownFinished = () => !wait && !unread && last.finished;
  return isKnownFinished() ? { last } : { last, failure: timedOut(last, timeoutMs ?? 0, problems) };
}
