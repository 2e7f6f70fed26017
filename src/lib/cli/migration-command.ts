import type { Command } from '@oclif/core';
import { EXIT, type ExitCode, withAdvice } from '../base/errors.ts';
import { refusal } from '../report/finding.ts';
import type { Cluster } from '../kube/cluster.ts';
import { execute } from '../features/migrate/execute.ts';
import { hasWork, type Preview, reportOf } from '../features/migrate/preview.ts';
import type { RunOptions } from '../features/migrate/run.ts';
import { isDryRun } from '../features/migrate/settings.ts';
import { WriteCommand } from './command.ts';
import { dryRunView } from '../report/findings-view.ts';
import { terminal } from './terminal.ts';
import { backupsView, outcomeView, previewView, stepEndView } from '../features/migrate/views/run.ts';

type Options = Omit<RunOptions, 'reporter' | 'onStepEnd'> & { dryRun: boolean };

/** What `migrate run` and `migrate repair` do once they have a preview. */
export abstract class MigrationCommand<T extends typeof Command> extends WriteCommand<T> {
  protected async carryOut(cluster: Cluster, preview: Preview, options: Options): Promise<ExitCode> {
    const dryRun = isDryRun(options.dryRun);
    const report = reportOf(preview, dryRun);
    this.showPlan(cluster, previewView(preview, this.wide));
    try {
      if (dryRun) {
        if (hasWork(preview) || preview.blockers.length) this.showBelowPlan(dryRunView(preview.blockers));
        return preview.blockers.length ? EXIT.attention : EXIT.done;
      }
      if (preview.blockers.length) throw refusal(preview.blockers);
      if (!hasWork(preview)) return EXIT.done;
      await this.confirm('Carry this plan out?');
      await execute(cluster, preview, report, {
        ...options,
        reporter: terminal,
        onStepEnd: (step) => terminal.note(stepEndView(step)),
      })
        .catch((error: unknown) => {
          const next = `The stamp was last seen at ${report.stamp ?? 'no version'}; the next run goes on from where it is.`;
          throw withAdvice(error, { next });
        })
        .finally(() => terminal.printAside(backupsView(report)));
      if (!this.structured) terminal.print(outcomeView(report));
      return EXIT.done;
    } finally {
      if (this.structured) this.report(report, outcomeView);
    }
  }
}
