import { stringAt } from '../base/json.ts';
import { Deployment } from '../kube/kinds.ts';
import { find, type Reader } from '../kube/reader.ts';
import { containersOf, imageTag } from './images.ts';
import { readOperator, requestOf } from './operator.ts';

/** Up to v0.41 an installer stood in the operator's place. */
const INSTALLER = 'cozystack';

/**
 * The tag of the release that the cluster asks for, or null if it does not say. It changes at the start of an upgrade,
 * before any migration has run.
 */
export async function readRequestedRelease(reader: Reader, namespace: string): Promise<string | null> {
  const operator = await readOperator(reader, namespace);
  if (operator) return requestOf(operator).release ?? null;
  const containers = containersOf(await find(reader, Deployment, { namespace, name: INSTALLER }));
  const installer = containers.find((each) => stringAt(each, 'name') === INSTALLER) ?? containers[0];
  return imageTag(stringAt(installer, 'image')) ?? null;
}
