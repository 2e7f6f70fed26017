import type { Change } from '../../operation/change.ts';
import { describeFinding, type Finding } from '../../report/finding.ts';
import { type JournalEntry, record } from './journal.ts';
import { type MigrationReport, recordsOf } from './preview.ts';
import type { Run } from './run.ts';

/** What happens in one slot, kept in the run's report and in the journal. */
export class SlotRecord {
  readonly #previewed: Set<string>;
  readonly #warned = new Set<string>();
  #openedAt: string | undefined;

  /** `outcome` comes with what the preview planned, and from here on holds what happened. */
  constructor(
    private readonly run: Run,
    readonly outcome: MigrationReport,
  ) {
    this.#previewed = new Set(outcome.warnings.map(describeFinding));
    outcome.changes = [];
    outcome.warnings = [];
  }

  wrote(changes: readonly Change[]): void {
    this.outcome.changes = this.outcome.changes.concat(recordsOf(this.run.preview, changes));
  }

  /** The operator is told of those that the preview did not show. */
  warn(warnings: readonly Finding[]): void {
    for (const warning of warnings) {
      const text = describeFinding(warning);
      if (this.#warned.has(text)) continue;
      this.#warned.add(text);
      this.outcome.warnings.push(warning);
      if (!this.#previewed.has(text)) this.run.reporter.warn(text);
    }
  }

  /** Just before the first write. */
  open(): Promise<void> {
    this.#openedAt = new Date().toISOString();
    return this.#journal(this.#openedAt, 'started');
  }

  async close(result: 'done' | 'failed'): Promise<void> {
    this.outcome.result = result;
    if (this.#openedAt) await this.#journal(this.#openedAt, result);
    this.run.onStepEnd(this.outcome);
  }

  async #journal(at: string, result: JournalEntry['result']): Promise<void> {
    const { cleanUp, preview, by, warn } = this.run;
    const { slot, name, changes, warnings } = this.outcome;
    const made = (action: Change['action']) => changes.filter((change) => change.action === action).length;
    const counts = { created: made('create'), updated: made('update'), deleted: made('delete') };
    const entry = { slot, name, command: preview.command, by, at, result, ...counts, warnings };
    const warning = await record(cleanUp, preview.namespace, entry);
    if (warning) warn(warning);
  }
}
