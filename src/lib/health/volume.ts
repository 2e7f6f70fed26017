// The one judgement of a claim and of a DataVolume, and what mounts them.
import { listAt, recordAt, stringAt } from '../base/json.ts';
import { annotationOf, type KubeObject, phaseOf } from '../kube/objects.ts';
import { citing } from './status.ts';

const AT_REST = new Set(['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation', 'UploadReady', 'Paused']);

export interface ClaimFault {
  reason: 'lost' | 'pending';
  message: string;
}

export function storageClassOf(claim: KubeObject): string | undefined {
  return stringAt(claim, 'spec', 'storageClassName') || undefined;
}

/** Such a StorageClass makes no volume until a pod wants it. */
export function waitsForConsumer(storageClass: KubeObject): boolean {
  return stringAt(storageClass, 'volumeBindingMode') === 'WaitForFirstConsumer';
}

/** `classWaits` is `waitsForConsumer` of its StorageClass. */
export function claimFaultOf(claim: KubeObject, classWaits: boolean): ClaimFault | undefined {
  if (phaseOf(claim) === 'Lost') return { reason: 'lost', message: 'has lost its volume' };
  const isWanted = annotationOf(claim, 'volume.kubernetes.io/selected-node') !== undefined;
  if (phaseOf(claim) !== 'Pending' || (classWaits && !isWanted)) return undefined;
  const storageClass = storageClassOf(claim);
  const source = storageClass ? `from StorageClass ${storageClass}` : 'and no StorageClass';
  return { reason: 'pending', message: `has no volume ${source}` };
}

/** Undefined for a DataVolume that is done, or that rightly waits. */
export function whyUnfinished(dataVolume: KubeObject): string | undefined {
  const phase = phaseOf(dataVolume);
  if (phase && AT_REST.has(phase)) return undefined;
  return citing(dataVolume, 'Running', phase ? `is in phase ${phase}` : 'has not been started');
}

/** The claims that a pod, a VM, or the template of a workload or CronJob names. A DataVolume's claim has its name. */
export function claimsOf(object: KubeObject): string[] {
  const spec = recordAt(object, 'spec', 'jobTemplate', 'spec') ?? recordAt(object, 'spec');
  return listAt(recordAt(spec, 'template', 'spec') ?? spec, 'volumes').flatMap(
    (volume) => stringAt(volume, 'persistentVolumeClaim', 'claimName') ?? stringAt(volume, 'dataVolume', 'name') ?? [],
  );
}
