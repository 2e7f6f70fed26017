// One reconcile pass.
import { Failure } from '../../base/errors.ts';
import type { Change } from '../../operation/change.ts';
import { changesOf, planOf } from '../../operation/plan.ts';
import { ApiError } from '../../kube/api-error.ts';
import type { Run, Stage } from '../../operation/operation.ts';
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

function isRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && [400, 403, 422].includes(error.status ?? 0);
}

/** A node cannot be taken back to its old version, nor need the executor's objects be restored: they follow from the plan. */
export function passStage(title: string, announced = false): Stage {
  return { name: 'upgrade', title, undo: 'irreversible', backsUp: () => false, announced };
}

export const FIRST_PASS = passStage('the pass');
/** What they write depends on how far the nodes have come by then. */
export const LATER_PASSES = passStage('the later passes', true);

export interface Pass {
  before: Survey;
  steps: Step[];
  /** With a blocker, there is none. */
  changes: Change[];
}

export function planPass(before: Survey): Pass {
  const { engine, blockers } = before;
  if (blockers.length) return { before, steps: [], changes: [] };
  const steps = engine.steps(before);
  return { before, steps, changes: [...steps.flatMap(changesOf), ...(engine.statusChanges?.(before) ?? [])] };
}

export async function runSteps(run: Run, stage: Stage, steps: readonly Step[]): Promise<void> {
  for (const { tasks, settle } of steps.filter((step) => step.tasks.length)) {
    await run.apply(stage, { tasks: settle ? await settle(run.reader) : tasks }).catch((error: unknown) => {
      const refused = error instanceof Failure && [error, error.cause].find(isRefusal);
      throw refused ? new WriteRefused(refused.message, { next: refused.next, cause: refused }) : error;
    });
  }
}

/** The same plan and executor, as they are now. */
export async function surveyAgain(reader: Reader, request: Request, before: Survey): Promise<Survey> {
  const { name } = before.plan.metadata;
  const now = await survey(reader, { ...request, executor: before.executor?.name });
  if (now?.plan.metadata.name !== name || (now.beingDeleted && !request.file && !request.to)) throw new PlanGone(name);
  return now;
}

/** Gives the cluster as it is afterwards. */
export async function runPass(
  run: Run,
  stage: Stage,
  request: Request,
  { before, steps, changes }: Pass,
): Promise<Survey> {
  if (!changes.length) return before;
  await runSteps(run, stage, steps);
  let after = before;
  const noteProgress = async (reader: Reader) => {
    after = await surveyAgain(reader, request, before);
    return { changes: after.engine.statusChanges?.(after) };
  };
  await run.apply({ ...stage, announced: true }, planOf(await noteProgress(run.reader), noteProgress));
  return after;
}
