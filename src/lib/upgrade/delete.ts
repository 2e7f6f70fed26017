// `upgrade delete`. `upgrade apply` does the same for a plan that was removed with kubectl, and hangs on its finalizer.
import type { Reader } from '../kube/reader.ts';
import type { Account } from '../operation/account.ts';
import type { Operation } from '../operation/operation.ts';
import { changesOf } from '../operation/plan.ts';
import type { Finding } from '../report/finding.ts';
import { warningsView } from '../report/findings-view.ts';
import { sections, strong } from '../report/text.ts';
import type { PlanSelection } from './command-lines.ts';
import { type Findings, inOrder } from './findings.ts';
import { locate, type Located } from './locate.ts';
import { passStage, runSteps } from './pass.ts';
import { removePlanConfigMap } from './plan/config-map.ts';
import { finishDeleting, startDeleting } from './plan/plan-object.ts';
import { changedObjects } from './report.ts';
import type { ExecutorStep } from './tasks.ts';
import { pendingChangesView, writtenLine } from './views/apply.ts';

export interface PlanDeletion extends Findings {
  plan: string | null;
  executor: string | null;
  steps: ExecutorStep[];
}

/** Removes a plan and what was made for it. The stored plan goes last, so that a second run still knows what to remove. */
async function planDeletion(reader: Reader, located: Located | undefined, force: boolean): Promise<PlanDeletion> {
  if (!located) return { plan: null, executor: null, steps: [], blockers: [], warnings: [] };
  const { source, executor, namespace, planObject, planConfigMap, conflicts } = located;
  const teardown = await executor?.teardown(reader, { planName: source.name, namespace, force });
  const inFlight: Finding[] = teardown?.inFlight ?? [];
  const planFirst = teardown?.planFirst ?? false;
  const steps = [
    ...(planObject && planFirst ? [startDeleting(planObject)] : []),
    ...(teardown?.steps ?? []),
    { tasks: removePlanConfigMap(planConfigMap) },
    ...(planObject ? [finishDeleting(planObject, planFirst)] : []),
  ];
  const blockers = inOrder([...conflicts, ...(force ? [] : inFlight)]);
  return {
    plan: source.name,
    executor: executor?.name ?? null,
    steps: blockers.length ? [] : steps,
    blockers,
    warnings: force ? inOrder(inFlight) : [],
  };
}

const DELETION = passStage('the deletion');

function resultOf({ plan, executor }: PlanDeletion, account: Account) {
  return { plan, executor, ...account.common, changes: changedObjects(account) };
}

export function upgradeDelete(
  selection: PlanSelection,
  force: boolean,
): Operation<PlanDeletion, ReturnType<typeof resultOf>> {
  return {
    async preview(reader) {
      const deletion = await planDeletion(reader, await locate(reader, selection), force);
      const { plan, blockers, warnings } = deletion;
      const changes = deletion.steps.flatMap(changesOf);
      const heading =
        plan === null
          ? 'No upgrade plan is stored in this cluster.'
          : ['Deleting plan ', strong(plan), '. Nodes keep their versions, annotations and cordons.'];
      const next = blockers.every(({ reason }) => reason === 'in-flight')
        ? 'Wait for the executor, or cut it short with --force.'
        : 'Leave out -f to delete the stored plan.';
      return {
        agenda: deletion,
        stages: [{ stage: DELETION, changes }],
        question: changes.length ? `Delete plan ${plan ?? ''}?` : undefined,
        blockers,
        warnings,
        remedy: { next },
        view: (wide) => sections([heading], pendingChangesView(changes, wide), warningsView(warnings, wide)),
      };
    },

    async carryOut(run, shown) {
      // A node may have begun its upgrade while the prompt was open.
      const { steps, blockers } = run.prompted
        ? await planDeletion(run.reader, await locate(run.reader, selection), force)
        : shown;
      run.refuseIf(blockers);
      await runSteps(run, DELETION, steps);
    },

    result: resultOf,
    view: ({ changes }) => ['', writtenLine(changes.length)],
  };
}
