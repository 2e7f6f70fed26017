// The Job in which the platform chart runs upstream's own migration scripts.
import { attempt } from '../base/errors.ts';
import { isSuspended } from '../flux/hold.ts';
import { MIGRATION_HOOK } from '../job/places.ts';
import { kubectl } from '../kube/command-lines.ts';
import { Job, Pod } from '../kube/kinds.ts';
import { conditionOf, isTrue, type KubeObject, type Observed } from '../kube/objects.ts';
import { whyCannotStart } from '../kube/pod-status.ts';
import { find, list, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import { HelmRelease } from './kinds.ts';
import { PLATFORM_RELEASE } from './platform.ts';

/** Only a condition tells: `status.active` is also 0 between a Job's retries. */
export function hasEnded(job: KubeObject): boolean {
  return isTrue(job, 'Complete') || isTrue(job, 'Failed');
}

export function readHook(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, Job, { namespace, name: MIGRATION_HOOK });
}

/** An earlier Job of the same name may have left pods with the same label. */
export async function readJobPods(reader: Reader, job: Observed): Promise<Observed[]> {
  const { namespace, name, uid } = job.metadata;
  const pods = await list(reader, Pod, { namespace, labels: { 'job-name': name } });
  return pods.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? true);
}

/** Flux is in the middle of an action, which no suspension interrupts, or is about to try again. */
function mayBeWaitedFor(release: KubeObject | undefined): boolean {
  if (!release) return false;
  return (
    conditionOf(release, 'Ready')?.status === 'Unknown' || (!isSuspended(release) && isTrue(release, 'Reconciling'))
  );
}

/**
 * Helm 3 takes a hook that is deleted while it waits for a success, and goes on to apply the new charts.
 * @blocker hook Job `cozystack-migration-hook` has not ended. This is checked before each slot.
 */
async function cannotStart(reader: Reader, hook: Observed, pod: string, cause: string): Promise<Finding> {
  const trouble = `its pod ${pod} cannot start (${cause})`;
  const { namespace = '', name } = hook.metadata;
  const release = await attempt(find(reader, HelmRelease, { namespace, name: PLATFORM_RELEASE }));
  if (!release.ok || mayBeWaitedFor(release.value)) {
    const message = `${trouble}. Mend the cause, and leave the Job while Helm may be waiting for it: Helm 3 would take it for done, and bring the new charts before their migrations`;
    return {
      ...finding('hook', hook, message),
      commands: [kubectl(['events', '-n', namespace, '--for', `pod/${pod}`])],
    };
  }
  const message = `${trouble}. The Job has no deadline, and a suspended release never replaces it: mend the cause, or delete the Job`;
  return { ...finding('hook', hook, message), commands: [kubectl(['delete', 'job', name, '-n', namespace])] };
}

/** What keeps the hook from ending, if it has not. Its pods only sharpen the advice, so they may be unreadable. */
export async function hookBlockers(reader: Reader, hook: Observed | undefined): Promise<Finding[]> {
  if (!hook || hasEnded(hook)) return [];
  const pods = await attempt(readJobPods(reader, hook));
  for (const pod of pods.ok ? pods.value : []) {
    const cause = whyCannotStart(pod);
    if (cause) return [await cannotStart(reader, hook, pod.metadata.name, cause)];
  }
  return [finding('hook', hook, "upstream's own runner has not ended; wait until this Job is Complete or Failed")];
}
