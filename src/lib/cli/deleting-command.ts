import type { Command } from '@oclif/core';
import { EXIT, type ExitCode } from '../base/errors.ts';
import type { Change } from '../operation/change.ts';
import { refusal } from '../report/finding.ts';
import { changesOf } from '../operation/plan.ts';
import type { Cluster } from '../kube/cluster.ts';
import { runSteps } from '../features/upgrade/pass.ts';
import { changeRecords } from '../features/upgrade/report.ts';
import type { Deletion } from '../features/upgrade/teardown.ts';
import { WriteCommand } from './command.ts';
import { dryRunView, warningsView } from '../report/findings-view.ts';
import { sections, strong } from '../report/text.ts';
import { pendingChangesView, writtenLine } from '../features/upgrade/views/apply.ts';

/** `apply` also finishes the deletion of a plan that was removed with kubectl, so both commands can delete. */
export abstract class DeletingCommand<T extends typeof Command> extends WriteCommand<T> {
  protected async delete(cluster: Cluster, deletion: Deletion, dryRun: boolean): Promise<ExitCode> {
    const { steps, ...result } = deletion;
    const { plan, blockers } = result;
    const planned = steps.flatMap(changesOf);
    const heading =
      plan === null
        ? 'No upgrade plan is stored in this cluster.'
        : ['Deleting plan ', strong(plan), '. Nodes keep their versions, annotations and cordons.'];
    this.showPlan(
      cluster,
      sections([heading], pendingChangesView(planned, this.wide), warningsView(result.warnings, this.wide)),
    );

    const applied: Change[] = [];
    if (planned.length && !dryRun) {
      await this.confirm(`Delete plan ${plan ?? ''}?`);
      await runSteps(cluster, steps, applied);
    }
    const changes = changeRecords(dryRun ? planned : applied);
    const ending = dryRun ? dryRunView(blockers) : blockers.length ? [] : ['', writtenLine(applied)];
    this.report({ ...result, changes }, () => ending);
    if (!blockers.length) return EXIT.done;
    if (dryRun) return EXIT.attention;
    const isOnlyBusy = blockers.every(({ reason }) => reason === 'in-flight');
    throw refusal(
      blockers,
      isOnlyBusy
        ? 'Wait for the executor, or cut it short with `upgrade delete --force`.'
        : 'Leave out -f to delete the stored plan.',
    );
  }
}
