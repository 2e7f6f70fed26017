import { Deployment } from '../kube/kinds.ts';
import type { KubeObject } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { CONTROLLER, LINSTOR_NAMESPACE } from '../features/linstor/controller.ts';
import { skipped } from './check.ts';

export const WITHOUT_LINSTOR = skipped('LINSTOR is not installed');

export function findController(reader: Reader): Promise<KubeObject | undefined> {
  return find(reader, Deployment, { namespace: LINSTOR_NAMESPACE, name: CONTROLLER });
}
