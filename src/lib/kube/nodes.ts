import { valueAt } from '../base/json.ts';
import { type KubeObject, labelOf } from './objects.ts';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

export function isControlPlane(node: KubeObject): boolean {
  return labelOf(node, CONTROL_PLANE_LABEL) !== undefined;
}

export function isCordoned(node: KubeObject): boolean {
  return valueAt(node, 'spec', 'unschedulable') === true;
}
