// Carries a confirmed preview out, under the lock and with the platform release held.
import { attempt, Failure, withAdvice } from '../../base/errors.ts';
import { reconcile } from '../../operation/apply.ts';
import { describeFinding, type Finding, finding } from '../../report/finding.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { removeLeftovers } from './job/leftovers.ts';
import { makeOwedCheck } from './job/slot.ts';
import { Lock } from './lock.ts';
import type { Preview, RunReport } from './preview.ts';
import { type Run, type RunOptions, seeStamp } from './run.ts';
import { runSlot } from './slot-run.ts';
import { describeStamp, firstStamp, stampId } from './stamping.ts';
import { howToResume, isSuspendedByPlugin, readPlatformRelease, resume, suspend } from './suspension.ts';

async function userName(cluster: Cluster): Promise<string> {
  // Only the journal needs it, and servers before Kubernetes 1.28 cannot say.
  const review = await attempt(cluster.writer.userName());
  return (review.ok ? review.value : undefined) ?? cluster.identity.user;
}

async function createStamp(run: Run, version: number): Promise<void> {
  const { namespace } = run.preview;
  await reconcile(run.cluster, async (reader) => {
    const stamp = await seeStamp(run, reader);
    if (stamp.state === 'missing') return { changes: firstStamp(namespace, version) };
    if (stamp.version === version) return {};
    throw new Failure(`${stampId(namespace)} has appeared meanwhile, and ${describeStamp(stamp)}`);
  });
  run.report.stamp = version;
}

async function runSteps(run: Run): Promise<void> {
  const { cluster, preview, report } = run;
  if (preview.chores.some(({ action }) => action === 'delete')) await removeLeftovers(cluster, preview.namespace);
  if (preview.owesCheck) await makeOwedCheck(run);
  if (preview.from === null) await createStamp(run, preview.target ?? 0);
  for (const [index, step] of preview.steps.entries()) {
    const outcome = report.migrations[index];
    if (outcome) await runSlot(run, step, outcome);
  }
}

async function runHoldingPlatform(run: Run): Promise<void> {
  const { cluster, cleanUp, preview } = run;
  const { namespace, steps } = preview;
  try {
    if (steps.length) {
      await reconcile(cluster, async (reader) => ({ changes: suspend(await readPlatformRelease(reader, namespace)) }));
    }
    await runSteps(run);
    if (preview.keepsSuspended) return;
    await reconcile(cluster, async (reader) => ({ changes: resume(await readPlatformRelease(reader, namespace)) }));
  } catch (error) {
    const release = await attempt(readPlatformRelease(cleanUp.reader, namespace));
    const suspended = release.ok ? isSuspendedByPlugin(release.value) : preview.holdsPlatform;
    throw suspended ? withAdvice(error, { details: howToResume(namespace) }) : error;
  }
}

/** Keeps `report` up to date as it goes, so that it is true whether this returns or throws. */
export async function execute(
  cluster: Cluster,
  preview: Preview,
  report: RunReport,
  options: RunOptions,
): Promise<void> {
  const cleanUp = cluster.forCleanUp();
  const lock = new Lock(cluster, preview.namespace);
  const warn = (warning: Finding) => {
    if (report.warnings.some(({ reason }) => reason === warning.reason)) return;
    report.warnings.push(warning);
    options.reporter.warn(describeFinding(warning));
  };
  // The prompt may have been open for long.
  cluster.reader.rediscover();
  try {
    const by = await userName(cluster);
    const run: Run = { ...options, cluster: await lock.acquire(), cleanUp, lock, by, preview, report, warn };
    await (preview.command === 'run' && !options.inHook ? runHoldingPlatform(run) : runSteps(run));
  } finally {
    const released = await attempt(lock.release(cleanUp));
    if (!released.ok)
      warn(finding('lock', null, `the lock was not deleted, and expires by itself: ${released.error.message}`));
  }
}
