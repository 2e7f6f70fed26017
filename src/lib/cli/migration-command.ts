import type { Command } from '@oclif/core';
import { isAffirmative, setting } from '../base/environment.ts';
import { WriteCommand } from './write-command.ts';

export abstract class MigrationCommand<T extends typeof Command> extends WriteCommand<T> {
  /** Upstream's switch beats --yes, so that a script which sets it can never write. */
  protected override get dryRun(): boolean {
    return super.dryRun || isAffirmative(setting('MIGRATION_DRY_RUN'));
  }
}
