import { Flags } from '@oclif/core';
import { EXIT, type ExitCode, UsageError } from '../../lib/base/errors.ts';
import { dryRunView } from '../../lib/report/findings-view.ts';
import { durationFlag, optionalDurationFlag } from '../../lib/cli/flags/common.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import {
  liveProgress,
  outcomeView,
  passView,
  remindersView,
  writtenLine,
} from '../../lib/features/upgrade/views/apply.ts';
import { DeletingCommand } from '../../lib/cli/deleting-command.ts';
import { passFlags, planFlags, requestOf, warnOfIdleFlags } from '../../lib/cli/flags/upgrade.ts';
import { NODES_CARRY_ON } from '../../lib/features/upgrade/follow.ts';
import { locate } from '../../lib/features/upgrade/locate.ts';
import { changesOfPass } from '../../lib/features/upgrade/pass.ts';
import { groupsIn } from '../../lib/features/upgrade/progress.ts';
import { reportOf } from '../../lib/features/upgrade/report.ts';
import { runUpgrade } from '../../lib/features/upgrade/run.ts';
import { isBeingDeleted, noPlan, surveyLocated } from '../../lib/features/upgrade/survey.ts';
import { planDeletion } from '../../lib/features/upgrade/teardown.ts';

const WAIT_MS = 2 * 3600_000;

export default class UpgradeApply extends DeletingCommand<typeof UpgradeApply> {
  static override summary = 'Hand the nodes to an executor, wave by wave.';
  static override description =
    'Makes one pass: stores the plan, and hands over each group whose dependencies are complete. With a blocker it writes nothing. It exits 3 if nodes are in error, and is safe to stop and run again.';
  static override examples = [
    {
      description: 'See what one pass would write:',
      command: '<%= config.bin %> <%= command.id %> -f plan.yaml --dry-run',
    },
    {
      description: 'Take a k3s cluster through all waves:',
      command: '<%= config.bin %> <%= command.id %> --to v1.33.4+k3s1 --parallel 3 --drain --wait',
    },
    {
      description: 'Keep following a plan file:',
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
    const { filename, wait, watch, timeout, interval, 'dry-run': dryRun } = this.flags;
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
    warnOfIdleFlags(before, request);
    this.adviceOnInterrupt = NODES_CARRY_ON;
    this.showPlan(cluster, passView(before, changesOfPass(before), this.wide));
    const { last, changes, failure } = await runUpgrade(cluster, request, before, {
      dryRun,
      wait,
      watch: watch ? filename : undefined,
      timeoutMs: timeout ?? (wait ? WAIT_MS : undefined),
      intervalMs: interval,
      confirm: (question) => this.confirm(question),
      reporter: terminal,
      onSurvey: liveProgress(before, terminal),
    });
    this.report(reportOf(last, changes), (_, wide) =>
      outcomeView(before, last, dryRun ? dryRunView(last.blockers) : [writtenLine(changes)], wide),
    );
    if (failure) throw failure;
    terminal.printAside(remindersView(last, dryRun));
    return (dryRun ? last.blockers : groupsIn(last, 'Error')).length ? EXIT.attention : EXIT.done;
  }
}
