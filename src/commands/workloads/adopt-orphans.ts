import { Flags } from '@oclif/core';
import { EXIT, type ExitCode } from '../../lib/base/errors.ts';
import { throwIfFailed } from '../../lib/operation/apply.ts';
import { WriteCommand } from '../../lib/cli/command.ts';
import { dryRunView } from '../../lib/report/findings-view.ts';
import { backupDirFlag } from '../../lib/cli/flags/common.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { chooseRepairs } from '../../lib/cli/choose-repairs.ts';
import { scopeFlags } from '../../lib/cli/flags/workloads.ts';
import { outcomeView, planView, repairCounts } from '../../lib/features/workloads/views/repairs.ts';
import { applyRepairs, preview } from '../../lib/features/workloads/apply.ts';
import { planRepairs } from '../../lib/features/workloads/plan.ts';
import { repairReport } from '../../lib/features/workloads/report.ts';
import { readSurvey } from '../../lib/features/workloads/survey.ts';

export default class WorkloadsAdoptOrphans extends WriteCommand<typeof WorkloadsAdoptOrphans> {
  static override summary = 'Give orphaned Workloads back to their sources, and end double billing.';
  static override description =
    "Shows each repair and what it does to the tenant's bill. On a terminal you tick the repairs to make, then " +
    'confirm. Workloads that are deleted or renamed are saved in a backup first. No source is ever changed. ' +
    'Without -n the whole cluster is read.';
  static override examples = [
    {
      description: 'Choose among the repairs for one tenant:',
      command: '<%= config.bin %> <%= command.id %> -n tenant-acme',
    },
    {
      description: 'See what pruning would take off each bill:',
      command: '<%= config.bin %> <%= command.id %> --prune --dry-run',
    },
    {
      description: 'Make every repair, from a script:',
      command: '<%= config.bin %> <%= command.id %> --bucket-names prefixed --yes -o json',
    },
  ];
  static override flags = {
    ...scopeFlags,
    prune: Flags.boolean({ summary: 'Also delete Workloads whose source or monitor has gone. This lowers bills.' }),
    'backup-dir': backupDirFlag,
  };

  async run(): Promise<ExitCode> {
    const { flags } = this;
    const cluster = await this.connect();
    let plan = planRepairs(await readSurvey(cluster.reader, flags, terminal), flags.prune);
    this.showPlan(cluster, planView(plan, this.wide));
    if (flags['dry-run']) {
      this.report(repairReport(plan, preview(plan)), () => (plan.repairs.length ? dryRunView() : []));
      return EXIT.done;
    }

    if (plan.repairs.length && !flags.yes && terminal.interactive) plan = await chooseRepairs(plan, this.wide);
    if (plan.repairs.length) await this.confirm(`Make these repairs (${repairCounts(plan.repairs)})?`);
    const { outcome, tasks } = await applyRepairs(cluster, plan, flags['backup-dir'], terminal);
    this.report(repairReport(plan, outcome), (_, wide) => outcomeView(plan, outcome, wide));
    cluster.signal.throwIfAborted();
    throwIfFailed(tasks);
    return EXIT.done;
  }
}
