// A run of `upgrade apply`: refused, a dry run, one pass, or many.
import type { Change } from '../../operation/change.ts';
import { describeFinding, refusal } from '../../report/finding.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { follow, type Following, type Outcome } from './follow.ts';
import { changesOfPass, runPass } from './pass.ts';
import { noExecutor, type Request, type Survey } from './survey.ts';

export interface RunOptions extends Following {
  dryRun: boolean;
  /** Returns only if the operator agrees. */
  confirm: (question: string) => Promise<void>;
}

/** A failure that leaves something to report is part of the outcome. `changes` are those made, or a dry run's. */
export async function runUpgrade(
  cluster: Cluster,
  request: Request,
  before: Survey,
  options: RunOptions,
): Promise<Outcome & { changes: Change[] }> {
  const { wait, watch, dryRun, confirm } = options;
  const planned = changesOfPass(before);
  const endless = watch !== undefined && !wait;
  if (!before.executor) return { last: before, changes: [], failure: noExecutor() };
  if (dryRun) return { last: before, changes: planned };
  if (before.blockers.length && !endless) return { last: before, changes: [], failure: refusal(before.blockers) };

  const changes: Change[] = [];
  for (const blocker of before.blockers)
    options.reporter.warn(`passes are skipped for now: ${describeFinding(blocker)}`);
  if (endless || (wait && (planned.length || !before.finished))) {
    await confirm(`Take every wave to ${before.plan.spec.kubernetesVersion}, without asking again?`);
    return { ...(await follow(cluster, request, before, changes, options)), changes };
  }
  if (planned.length) await confirm('Make these changes?');
  return { last: await runPass(cluster, request, before, changes), changes };
}
