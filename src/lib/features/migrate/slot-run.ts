// One slot of a run or a repair: planned afresh from the live cluster, backed up, journalled, written and stamped.
import { explain } from '../../base/errors.ts';
import { applyTasks, throwIfFailed } from '../../operation/apply.ts';
import { objectsAtRisk, saveBackup } from '../../operation/backup.ts';
import { changesOf, joinPlans } from '../../operation/plan.ts';
import { hasEnded, hookBlockers, readHook } from '../../cozystack/hook.ts';
import { Job } from '../../kube/kinds.ts';
import { idOf } from '../../kube/objects.ts';
import { find } from '../../kube/reader.ts';
import { jobName } from './job/objects.ts';
import { delegateSlot, rejoinJob } from './job/slot.ts';
import { planStages, type Stage } from './migration.ts';
import type { MigrationReport, Step } from './preview.ts';
import { routeOf } from './route.ts';
import { refuseIf, type Run, seeStamp } from './run.ts';
import { SlotRecord } from './slot-record.ts';
import { describeSlot } from './slots.ts';
import { advanceStamp, requireStampAt, stampId } from './stamping.ts';
import { whenDue } from './when-due.ts';

async function write({ cluster, preview, reporter, backupDir }: Run, stages: readonly Stage[], record: SlotRecord) {
  const plan = joinPlans(stages);
  record.warn(plan.warnings);
  refuseIf(plan.blockers);
  const atRisk = objectsAtRisk(changesOf(plan)).filter((object) => idOf(object) !== stampId(preview.namespace));
  record.outcome.backup = await saveBackup(String(record.outcome.slot), atRisk, backupDir);
  await record.open();
  const activity = `Running ${describeSlot(record.outcome)}`;
  for (const stage of stages) {
    const { tasks, warnings: own } = await whenDue(cluster, stage, reporter);
    record.warn(own);
    const results = await applyTasks(cluster, tasks, { onProgress: (counts) => reporter.progress(activity, counts) });
    record.wrote(results.flatMap(({ applied }) => applied));
    record.warn(results.flatMap(({ warnings }) => warnings));
    throwIfFailed(results);
  }
}

async function work(run: Run, step: Step, record: SlotRecord): Promise<void> {
  const { cluster, preview, lock, skipBlocked } = run;
  const { reader } = cluster;
  const { namespace, command } = preview;
  const { slot } = step;
  run.reporter.progress(`Planning ${describeSlot(slot)} afresh`);
  const [stamp, hook, route, job] = await Promise.all([
    seeStamp(run, reader),
    run.inHook ? undefined : readHook(reader, namespace),
    routeOf(slot, reader),
    step.mode === 'delegated' ? find(reader, Job, { namespace, name: jobName(slot.slot) }) : undefined,
    lock.confirmHeld(),
  ]);
  refuseIf(await hookBlockers(reader, hook));
  // A Job that the preview found running may have ended, and stamped, since.
  if (job && (step.followsJob || !hasEnded(job))) return rejoinJob(run, slot, job, record);
  const stampObject = requireStampAt(stamp, command === 'run' ? slot.slot : preview.from, namespace);
  record.outcome.mode = route.mode;
  if (route.mode === 'delegated') return delegateSlot(run, step, route, record);

  const context = { reader, namespace, skipBlocked };
  await write(run, route.mode === 'hole' ? [] : await planStages(route.migration, command, context), record);
  if (command === 'repair') return;
  lock.assertHeld();
  await advanceStamp(cluster.writer, stampObject, slot.slot, () => seeStamp(run, reader));
  run.report.stamp = slot.slot + 1;
}

export async function runSlot(run: Run, step: Step, outcome: MigrationReport): Promise<void> {
  const record = new SlotRecord(run, outcome);
  try {
    await work(run, step, record);
  } catch (error) {
    await record.close('failed');
    throw explain(error, `${describeSlot(step.slot)} failed`);
  }
  await record.close('done');
}
