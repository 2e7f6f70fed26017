import { Args } from '@oclif/core';
import type { ExitCode } from '../../lib/base/errors.ts';
import { MigrationCommand } from '../../lib/cli/migration-command.ts';
import { migrationFlags } from '../../lib/cli/flags/migrate.ts';
import { checkName } from '../../lib/features/migrate/names.ts';
import { previewRepair } from '../../lib/features/migrate/preview-repair.ts';
import { readScope } from '../../lib/features/migrate/settings.ts';

export default class MigrateRepair extends MigrationCommand<typeof MigrateRepair> {
  static override summary = 'Run one past migration again, leaving the stamp alone.';
  static override description =
    'For what `migrate verify` finds undone. A migration that is unsafe to run late is refused.';
  static override examples = [
    '<%= config.bin %> <%= command.id %> keep-kubeadm-configs --dry-run',
    '<%= config.bin %> <%= command.id %> 49 --yes',
  ];
  static override args = {
    name: Args.string({ description: "The migration's name or slot number.", required: true, ignoreStdin: true }),
  };
  static override flags = migrationFlags;

  async run(): Promise<ExitCode> {
    const { 'skip-blocked': skipBlocked, 'backup-dir': backupDir } = this.flags;
    checkName(this.args.name);
    const scope = await readScope(this.flags);
    const cluster = await this.connect();
    const preview = await previewRepair(cluster.reader, { ...scope, name: this.args.name, skipBlocked });
    return this.carryOut(cluster, preview, { dryRun: this.flags['dry-run'], inHook: false, skipBlocked, backupDir });
  }
}
