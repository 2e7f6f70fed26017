import { isCordoned } from '../../kube/nodes.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { warn } from '../check.ts';
import { describe } from '../kubectl.ts';
import { isReady, whyNotReady } from '../../health/status.ts';

/** A warning if `node` takes no new pods. */
export function judgeAvailability(node: KubeObject) {
  if (!isReady(node)) return warn('not-ready', node, whyNotReady(node), { kubectl: describe(node) });
  return isCordoned(node) ? warn('cordoned', node, 'is already cordoned', { kubectl: describe(node) }) : undefined;
}
