import { Args } from '@oclif/core';
import { checkNode, NODE_CHECKS } from '../../lib/checks/node/index.ts';
import { CheckCommand } from '../../lib/cli/check-command.ts';
import { checkFlags, runOptions } from '../../lib/cli/flags/checks.ts';
import { nodeReportView } from '../../lib/checks/views/report.ts';

export default class NodeCheck extends CheckCommand<typeof NodeCheck> {
  static override summary = 'Say whether a node can be drained and rebooted now.';
  static override description = `Looks at etcd's quorum, disruption budgets, pods that nothing brings back, VMs that cannot migrate, and volumes whose last up-to-date replica is on the node. It only reads.

Exits 3 if a check fails, 1 if one could not read what it needs, and 0 otherwise, also with warnings.`;

  static override examples = [
    {
      description: 'Drain a node only if nothing stands in the way:',
      command: '<%= config.bin %> <%= command.id %> srv2 && kubectl drain srv2 --ignore-daemonsets',
    },
    {
      description: 'Check without exec into the LINSTOR controller:',
      command: '<%= config.bin %> <%= command.id %> srv2 --skip replicas -o json',
    },
  ];

  static override args = { node: Args.string({ description: 'Name of the node.', required: true, ignoreStdin: true }) };
  static override flags = { ...checkFlags(NODE_CHECKS) };

  async run() {
    const options = await runOptions(this.flags, NODE_CHECKS);
    const report = await checkNode(await this.connect(), this.args.node, options);
    return this.conclude(report, nodeReportView, { [`node check ${report.node}`]: report }, options);
  }
}
