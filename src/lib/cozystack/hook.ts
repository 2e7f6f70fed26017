// The Job in which the platform chart runs upstream's own migration scripts.
import { attempt } from '../base/errors.ts';
import { listAt, stringAt } from '../base/json.ts';
import { kubectl } from '../kube/command-lines.ts';
import { Job, Pod } from '../kube/kinds.ts';
import { conditionOf, isDeleting, isTrue, type KubeObject, type Observed, phaseOf } from '../kube/objects.ts';
import { find, list, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import { HelmRelease } from './kinds.ts';
import { isSuspended, PLATFORM_RELEASE } from './platform.ts';

const STARTING = ['ContainerCreating', 'PodInitializing'];

/** Only a condition tells: `status.active` is also 0 between a Job's retries. */
export function hasEnded(job: KubeObject): boolean {
  return isTrue(job, 'Complete') || isTrue(job, 'Failed');
}

export function readHook(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, Job, { namespace, name: 'cozystack-migration-hook' });
}

/** An earlier Job of the same name may have left pods with the same label. */
export async function readJobPods(reader: Reader, job: Observed): Promise<Observed[]> {
  const { namespace, name, uid } = job.metadata;
  const pods = await list(reader, Pod, { namespace, labels: { 'job-name': name } });
  return pods.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? true);
}

function withDetail(reason: string, message: string | undefined): string {
  return message ? `${reason}: ${message}` : reason;
}

/** Undefined for a pod that runs, has ended, or is merely on its way. */
export function whyCannotStart(pod: KubeObject): string | undefined {
  if (isDeleting(pod) || ['Succeeded', 'Failed'].includes(phaseOf(pod) ?? '')) return undefined;
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False' && scheduled.reason === 'Unschedulable')
    return withDetail(scheduled.reason, scheduled.message);
  for (const status of ['initContainerStatuses', 'containerStatuses'].flatMap((key) => listAt(pod, 'status', key))) {
    const reason = stringAt(status, 'state', 'waiting', 'reason');
    if (reason && !STARTING.includes(reason))
      return withDetail(reason, stringAt(status, 'state', 'waiting', 'message'));
  }
  return undefined;
}

/** Flux is in the middle of an action, which no suspension interrupts, or is about to try again. */
function mayBeWaitedFor(release: KubeObject | undefined): boolean {
  if (!release) return false;
  return (
    conditionOf(release, 'Ready')?.status === 'Unknown' || (!isSuspended(release) && isTrue(release, 'Reconciling'))
  );
}

/** Helm 3 takes a hook that is deleted while it waits for a success, and goes on to apply the new charts. */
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
