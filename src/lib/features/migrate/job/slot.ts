// A delegated slot: its checks, its Job, and the proof that the Job did the work.
import { hasEnded } from '../../../cozystack/hook.ts';
import { attempt, Failure } from '../../../base/errors.ts';
import { describeFinding } from '../../../report/finding.ts';
import { idOf, type KubeObject, type Observed } from '../../../kube/objects.ts';
import { record as addToJournal } from '../journal.ts';
import type { Step } from '../preview.ts';
import type { Route } from '../route.ts';
import { refuseIf, type Run, seeStamp } from '../run.ts';
import type { SlotRecord } from '../slot-record.ts';
import { loadMigration, type Slot } from '../slots.ts';
import { USUAL_WORK } from '../slot-table.ts';
import { describeStamp, stampId } from '../stamping.ts';
import { removeLeftovers } from './leftovers.ts';
import { followJob, howToReadLog, startJob } from './lifecycle.ts';
import { subjectsOf } from './objects.ts';
import { ETCD_SLOT, owedBlockers, readOwedCheck } from './owed-check.ts';
import { isEtcdSnapshotWaived } from './waiver.ts';

async function requireWorkDone(run: Run, slot: Slot, job: Observed): Promise<void> {
  const { reader } = run.cluster;
  const stamp = await seeStamp(run, reader);
  if (stamp.version !== slot.slot + 1) {
    const found = `${stampId(run.preview.namespace)} ${describeStamp(stamp)}`;
    throw new Failure(`${idOf(job)} is Complete, but ${found}, not ${slot.slot + 1}`, howToReadLog(job));
  }
  // The script may have installed or removed kinds.
  reader.rediscover();
  const migration = await loadMigration(slot);
  const faults = await migration?.delegation?.checkAfter(reader, subjectsOf(job));
  if (!faults?.length) return;
  throw new Failure(`${idOf(job)} has stamped, but its work is not all there`, {
    details: faults.map(describeFinding),
    next: `Mend these by hand, since no run repeats this migration. Until then no run goes on, unless you delete ${idOf(job)}, which waives the check.`,
  });
}

async function seeThrough(run: Run, slot: Slot, record: SlotRecord, start: () => Promise<KubeObject>): Promise<void> {
  const { cluster, cleanUp, preview, reporter, timeoutMs } = run;
  await record.open();
  try {
    const job = await followJob(cluster, await start(), { timeoutMs, reporter, warn: (one) => record.warn([one]) });
    await requireWorkDone(run, slot, job);
  } catch (error) {
    // A Job that failed may have stamped all the same. The first failure is the one to report.
    await attempt(seeStamp(run, cleanUp.reader));
    const removal = await attempt(removeLeftovers(cleanUp, preview.namespace));
    if (!removal.ok) reporter.warn(`the next run must delete the Job's cluster-admin: ${removal.error.message}`);
    throw error;
  }
  await removeLeftovers(cleanUp, preview.namespace);
}

export function rejoinJob(run: Run, slot: Slot, job: Observed, record: SlotRecord): Promise<void> {
  return seeThrough(run, slot, record, () => Promise.resolve(job));
}

export async function delegateSlot(
  run: Run,
  { slot, image }: Step,
  { migration, subjects }: Extract<Route, { mode: 'delegated' }>,
  record: SlotRecord,
): Promise<void> {
  const { cluster, preview } = run;
  if (!image) throw new Failure('it needs a new Job, which the plan that was shown did not have');
  const checks = await migration?.delegation?.checkBefore(cluster.reader);
  record.warn(checks?.warnings ?? []);
  refuseIf(checks?.blockers ?? []);
  const skipEtcdSnapshot = await isEtcdSnapshotWaived(cluster.reader);
  const order = { namespace: preview.namespace, slot: slot.slot, image, skipEtcdSnapshot, subjects };
  await seeThrough(run, slot, record, () => startJob(cluster, order));
}

/** Makes the check that an earlier run left unmade or failed, once its Job has ended, and notes that it has passed. */
export async function makeOwedCheck(run: Run): Promise<void> {
  const { cluster, cleanUp, report, by, warn } = run;
  const { namespace } = run.preview;
  let owed = await readOwedCheck(cluster.reader, namespace);
  if (owed && !hasEnded(owed.job)) {
    await followJob(cluster, owed.job, { timeoutMs: run.timeoutMs, reporter: run.reporter, warn }).finally(() =>
      removeLeftovers(cleanUp, namespace),
    );
    cluster.reader.rediscover();
    owed = await readOwedCheck(cluster.reader, namespace);
  }
  if (!owed) return;
  const blockers = owedBlockers(owed);
  report.blockers.push(...blockers);
  refuseIf(blockers);
  const warning = await addToJournal(cleanUp, namespace, {
    slot: ETCD_SLOT,
    name: USUAL_WORK[ETCD_SLOT]?.name ?? null,
    command: 'run',
    by,
    at: new Date().toISOString(),
    result: 'done',
    created: 0,
    updated: 0,
    deleted: 0,
    warnings: [],
  });
  if (warning) warn(warning);
}
