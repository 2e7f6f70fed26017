// One reconcile pass.
import { Failure } from '../../base/errors.ts';
import { applyTasks, reconcile, throwIfFailed } from '../../operation/apply.ts';
import type { Change } from '../../operation/change.ts';
import { changesOf } from '../../operation/plan.ts';
import { ApiError } from '../../kube/api-error.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Request, type Survey, survey } from './survey.ts';
import type { Step } from './tasks.ts';

/** The plan that a run was started for is gone, so there is nothing left to wait for. */
export class PlanGone extends Failure {
  constructor(name: string) {
    super(`someone has deleted the plan ${name}`, {
      next: 'Clear up what is left of it:',
      commands: [kubectl('cozy upgrade delete')],
    });
  }
}

/** The API server has turned a write down, and would do so again. */
export class WriteRefused extends Failure {}

function isRefusal(error: Failure | undefined): error is ApiError {
  return error instanceof ApiError && [400, 403, 422].includes(error.status ?? 0);
}

/** What a pass would write. With a blocker, that is nothing. */
export function changesOfPass(current: Survey): Change[] {
  const { engine, blockers } = current;
  if (blockers.length) return [];
  return [...engine.steps(current).flatMap(changesOf), ...(engine.statusChanges?.(current) ?? [])];
}

/** Adds each write to `applied`, also when a later one fails. */
export async function runSteps(cluster: Cluster, steps: readonly Step[], applied: Change[]): Promise<void> {
  for (const { tasks, settle } of steps) {
    const results = await applyTasks(cluster, settle && tasks.length ? await settle(cluster.reader) : tasks);
    for (const result of results) applied.push(...result.applied);
    const refused = results.map(({ error }) => error).find(isRefusal);
    if (refused) throw new WriteRefused(refused.message, { next: refused.next, cause: refused });
    throwIfFailed(results);
  }
}

/** The same plan and executor, as they are now. */
export async function surveyAgain(reader: Reader, request: Request, before: Survey): Promise<Survey> {
  const { name } = before.plan.metadata;
  const now = await survey(reader, { ...request, executor: before.executor?.name });
  if (now?.plan.metadata.name !== name || (now.beingDeleted && !request.file && !request.to)) throw new PlanGone(name);
  return now;
}

/** Carries out the pass that `before` calls for, and gives the cluster as it is afterwards. */
export async function runPass(cluster: Cluster, request: Request, before: Survey, applied: Change[]): Promise<Survey> {
  if (!changesOfPass(before).length) return before;
  await runSteps(cluster, before.engine.steps(before), applied);
  let after = before;
  const recorded = await reconcile(cluster, async (reader) => {
    after = await surveyAgain(reader, request, before);
    return { changes: after.engine.statusChanges?.(after) };
  });
  applied.push(...recorded);
  return after;
}
