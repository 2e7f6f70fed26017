import { formatDuration } from '../../base/duration.ts';
import { Failure } from '../../base/errors.ts';
import { poll } from '../../base/poll.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { idOf, type Observed } from '../../kube/objects.ts';
import { reread } from '../../kube/reader.ts';
import type { Plan } from '../../operation/plan.ts';
import { describeFinding } from '../../report/finding.ts';
import type { Reporter } from '../../report/reporter.ts';
import type { Stage } from './migration.ts';

const GONE_WITHIN_MS = 60_000;
const POLL_MS = 500;

async function untilGone(cluster: Cluster, object: Observed, reporter: Reporter): Promise<void> {
  let finalizers: readonly string[] = [];
  const polling = { timeoutMs: GONE_WITHIN_MS, intervalMs: POLL_MS, signal: cluster.signal };
  const gone = await poll(polling, async (signal) => {
    const current = await reread(cluster.until(signal).reader, object);
    if (!current) return true;
    finalizers = current.metadata.finalizers ?? [];
    reporter.progress(`Waiting until ${idOf(object)} is gone`);
    return undefined;
  });
  if (gone) return;
  throw new Failure(`${idOf(object)} is still there ${formatDuration(GONE_WITHIN_MS)} after its deletion`, {
    next: finalizers.length
      ? `Find out why its finalizer ${finalizers.join(', ')} stays.`
      : 'Find out what makes it again.',
  });
}

/** Call it when the stages before `stage` are done. It waits as the stage asks, and gives the plan to carry out. */
export async function whenDue(cluster: Cluster, stage: Stage, reporter: Reporter): Promise<Plan> {
  if (stage.waitsFor) await untilGone(cluster, stage.waitsFor, reporter);
  const plan = (await stage.afresh?.(cluster.reader)) ?? stage;
  const [first, ...details] = plan.blockers.map(describeFinding);
  if (first) throw new Failure(first, { details });
  return plan;
}
