import { Flags } from '@oclif/core';
import type { ExitCode } from '../../lib/base/errors.ts';
import { DeletingCommand } from '../../lib/cli/deleting-command.ts';
import { planFlags, requestOf } from '../../lib/cli/flags/upgrade.ts';
import { locate } from '../../lib/features/upgrade/locate.ts';
import { planDeletion } from '../../lib/features/upgrade/teardown.ts';

export default class UpgradeDelete extends DeletingCommand<typeof UpgradeDelete> {
  static override summary = 'Remove an upgrade plan and the objects that were made for it.';
  static override description =
    'Nodes keep their versions, annotations and cordons. Use this in place of `kubectl delete`, which hangs on the finalizer of a KubeUpgradePlan.';
  static override examples = [
    '<%= config.bin %> <%= command.id %>',
    {
      description: 'Give up on a node whose upgrade hangs:',
      command: '<%= config.bin %> <%= command.id %> --force --yes',
    },
  ];
  static override flags = {
    ...planFlags,
    force: Flags.boolean({ summary: 'Delete even while nodes are being upgraded.' }),
  };

  async run(): Promise<ExitCode> {
    const request = await requestOf(this.flags);
    const cluster = await this.connect();
    const deletion = await planDeletion(cluster.reader, await locate(cluster.reader, request), this.flags.force);
    return this.delete(cluster, deletion, this.flags['dry-run']);
  }
}
