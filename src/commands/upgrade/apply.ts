import { Flags } from '@oclif/core';
import { EXIT, type ExitCode, UsageError } from '../../lib/base/errors.ts';
import type { Change } from '../../lib/change/change.ts';
import { durationFlag, optionalDurationFlag } from '../../lib/cli/flags.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { liveProgress, outcomeView, passView, remindersView, writtenLine } from '../../lib/cli/views/upgrade/apply.ts';
import { DeletingCommand, refusal } from '../../lib/cli/views/upgrade/command.ts';
import { passFlags, planFlags, requestOf, warnOfIdleFlags } from '../../lib/cli/views/upgrade/flags.ts';
import type { Cluster } from '../../lib/kube/cluster.ts';
import { follow, type Outcome } from '../../lib/upgrade/follow.ts';
import { locate } from '../../lib/upgrade/locate.ts';
import { changesOfPass, runPass } from '../../lib/upgrade/pass.ts';
import { groupsIn } from '../../lib/upgrade/progress.ts';
import { reportOf } from '../../lib/upgrade/report.ts';
import {
  isBeingDeleted,
  noExecutor,
  noPlan,
  type Request,
  type Survey,
  surveyLocated,
} from '../../lib/upgrade/survey.ts';
import { planDeletion } from '../../lib/upgrade/teardown.ts';

const WAIT_MS = 2 * 3600_000;

export default class UpgradeApply extends DeletingCommand<typeof UpgradeApply> {
  static override summary = 'Hand the nodes to an executor, wave by wave.';
  static override description =
    'Makes one pass: stores the plan, and hands over each group whose dependencies are complete. With a blocker it writes nothing. It exits 3 if nodes are in error, and is safe to stop and run again.';
  static override examples = [
    {
      description: 'See what one pass would write',
      command: '<%= config.bin %> <%= command.id %> -f plan.yaml --dry-run',
    },
    {
      description: 'Take a k3s cluster through all waves',
      command: '<%= config.bin %> <%= command.id %> --to v1.33.4+k3s1 --parallel 3 --drain --wait',
    },
    {
      description: 'Keep following a plan file',
      command: '<%= config.bin %> <%= command.id %> -f plan.yaml --watch --yes',
    },
  ];
  static override flags = {
    ...planFlags,
    ...passFlags,
    wait: Flags.boolean({ summary: 'Repeat the pass until the plan is finished or a node fails.' }),
    watch: Flags.boolean({ summary: 'Repeat the pass until interrupted, and pick up changes to the plan file.' }),
    timeout: optionalDurationFlag('How long to repeat the pass. Default: 2h with --wait; none for --watch alone.'),
    interval: durationFlag('Time between passes.', '5s'),
  };

  async run(): Promise<ExitCode> {
    const { filename, watch, 'dry-run': dryRun } = this.flags;
    if (watch && (!filename || filename === '-'))
      throw new UsageError('--watch needs a plan file to read again: pass -f FILE');
    const request = await requestOf(this.flags);
    const cluster = await this.connect();
    const located = await locate(cluster.reader, request);
    if (!located) throw noPlan();
    if (isBeingDeleted(located) && !request.file && !request.to) {
      return this.delete(cluster, await planDeletion(cluster.reader, located, false), dryRun);
    }

    const before = await surveyLocated(cluster.reader, located, request);
    const planned = changesOfPass(before);
    warnOfIdleFlags(before, request);
    this.showPlan(cluster, passView(before, planned, this.wide));
    const applied: Change[] = [];
    const { last, failure } = await this.#carryOut(cluster, request, before, planned, applied);
    await this.report(reportOf(last, dryRun ? planned : applied), (_, wide) =>
      outcomeView(before, last, writtenLine(applied, dryRun), wide),
    );
    if (failure) throw failure;
    terminal.printAside(remindersView(last, dryRun));
    return (dryRun ? last.blockers : groupsIn(last, 'Error')).length ? EXIT.attention : EXIT.done;
  }

  async #carryOut(
    cluster: Cluster,
    request: Request,
    before: Survey,
    planned: readonly Change[],
    applied: Change[],
  ): Promise<Outcome> {
    const { filename, wait, watch, timeout, interval } = this.flags;
    const endless = watch && !wait;
    if (!before.executor) return { last: before, failure: noExecutor() };
    if (this.flags['dry-run']) return { last: before };
    if (before.blockers.length && !endless) {
      return {
        last: before,
        failure: refusal(before.blockers, 'Clear the blockers above, then run the command again.'),
      };
    }
    const repeats = endless || (wait && !before.finished);
    if (repeats) await this.confirm(`Take every wave to ${before.plan.spec.kubernetesVersion}, without asking again?`);
    else if (planned.length) await this.confirm('Make these changes?');
    if (!wait && !watch) return { last: await runPass(cluster, request, before, applied) };
    return follow(cluster, request, before, applied, {
      wait,
      watch: watch ? filename : undefined,
      timeoutMs: timeout ?? (wait ? WAIT_MS : undefined),
      intervalMs: interval,
      reporter: terminal,
      onSurvey: liveProgress(before),
    });
  }
}
