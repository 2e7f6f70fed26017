// A PostgreSQL primary's budget never allows its eviction. CloudNativePG moves the role away once the node is cordoned.
import { isDeleting, type KubeObject, labelOf, phaseOf } from '../../kube/objects.ts';
import { isFinished, isReady } from '../status.ts';
import { nodeOf } from './pods.ts';
import type { DrainReading } from './reading.ts';

export const DATABASE_LABEL = 'cnpg.io/cluster';
const ROLE = 'cnpg.io/instanceRole';

export function isPrimary(pod: KubeObject): boolean {
  return labelOf(pod, ROLE) === 'primary';
}

/** The CloudNativePG cluster that `pod` is an instance of. A connection pooler has the first label too, but no role. */
function databaseOf(pod: KubeObject): string | undefined {
  return labelOf(pod, ROLE) === undefined ? undefined : labelOf(pod, DATABASE_LABEL);
}

/** Undefined if the switchover will come. */
export async function whyNoSwitchover(
  reading: DrainReading,
  primary: KubeObject,
  node: string,
): Promise<string | undefined> {
  const [instances, available] = await Promise.all([
    reading.pods({ labels: { [DATABASE_LABEL]: true, [ROLE]: true } }),
    reading.availableBesides(node),
  ]);
  const { namespace, name } = primary.metadata;
  const standbys = instances.filter(
    (pod) =>
      pod.metadata.namespace === namespace && pod.metadata.name !== name && databaseOf(pod) === databaseOf(primary),
  );
  const faultOf = (pod: KubeObject) => {
    const [standby, place] = [`standby ${pod.metadata.name}`, nodeOf(pod)];
    if (!isReady(pod)) return `${standby} is not Ready`;
    return place === node || available.has(place)
      ? undefined
      : `${standby} is on ${place ?? 'no node'}, which is cordoned or not Ready`;
  };
  const fault = standbys.map(faultOf).find(Boolean);
  if (!standbys.some((pod) => isReady(pod) && !isDeleting(pod) && available.has(nodeOf(pod)))) {
    return `it has no Ready standby on another available node${fault ? ` (${fault})` : ''}`;
  }
  // With an instance that does not run at all, the operator stops waiting for the rest.
  const waitsForAll = !standbys.some((pod) => phaseOf(pod) === 'Pending' || isFinished(pod));
  return waitsForAll && fault ? `CloudNativePG waits for every instance, and ${fault}` : undefined;
}
