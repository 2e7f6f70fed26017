import type { ExitCode } from '../../lib/base/errors.ts';
import { ReadCommand } from '../../lib/cli/command.ts';
import { checkFlag } from '../../lib/cli/flags/common.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { scopeFlags } from '../../lib/cli/flags/workloads.ts';
import { listView } from '../../lib/features/workloads/views/list.ts';
import { hasFaults, listReport } from '../../lib/features/workloads/report.ts';
import { readSurvey } from '../../lib/features/workloads/survey.ts';

export default class WorkloadsList extends ReadCommand<typeof WorkloadsList> {
  static override summary = "List billed Workloads with their faults, and each tenant's totals.";
  static override description =
    'A Workload meters one pod, volume, load balancer or bucket, and goes when that source is deleted. ' +
    'One that has lost its owner is billed for ever. Without -n the whole cluster is read.';
  static override examples = [
    {
      description: 'See what one tenant is billed for:',
      command: '<%= config.bin %> <%= command.id %> -n tenant-acme',
    },
    {
      description: 'Fail a nightly job if any Workload has a fault:',
      command: '<%= config.bin %> <%= command.id %> --check',
    },
    {
      description: 'Get exact totals, in base units:',
      command: '<%= config.bin %> <%= command.id %> -o json | jq .totals',
    },
  ];
  static override flags = {
    ...scopeFlags,
    check: checkFlag('every Workload is ok or being deleted, and no bucket has lost both of its names'),
  };

  async run(): Promise<ExitCode> {
    const { reader } = await this.connect();
    const survey = await readSurvey(reader, this.flags, terminal);
    this.report(listReport(survey), (_, wide) => listView(survey, this.flags.namespace, wide));
    return this.attentionIf(this.flags.check && hasFaults(survey));
  }
}
