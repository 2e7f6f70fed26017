import type { KubeObject } from '../../kube/objects.ts';
import { judged, warn } from '../check.ts';
import { target } from '../kubectl.ts';
import { isFinished } from '../../health/status.ts';
import type { NodeCheck } from './context.ts';
import { controllerOf, isMirror } from './eviction.ts';

function judge(pod: KubeObject) {
  if (isFinished(pod) || isMirror(pod) || controllerOf(pod)) return undefined;
  return warn('no-controller', pod, 'has no controller, so nothing brings it back', {
    kubectl: `get ${target(pod)} -o yaml`,
  });
}

export const barePods: NodeCheck = {
  id: 'bare-pods',
  async run(context) {
    return judged((await context.pods()).map(judge), 'no pod lacks a controller', {
      'no-controller':
        'Save the manifest of each that is still needed. `kubectl drain` deletes them only with --force.',
    });
  },
};
