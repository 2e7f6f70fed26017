// The Job in which the platform chart runs upstream's own migration scripts.
import { Job } from '../kube/kinds.ts';
import { isTrue, type KubeObject, type Observed } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';

/** Only a condition tells: `status.active` is also 0 between a Job's retries. */
export function hasEnded(job: KubeObject): boolean {
  return isTrue(job, 'Complete') || isTrue(job, 'Failed');
}

export function readHook(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, Job, { namespace, name: 'cozystack-migration-hook' });
}
