import { listAt, stringAt, valueAt } from '../base/json.ts';
import { type KubeObject, labelOf } from './objects.ts';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
export const ETCD_LABEL = 'node-role.kubernetes.io/etcd';

export function isControlPlane(node: KubeObject): boolean {
  return labelOf(node, CONTROL_PLANE_LABEL) !== undefined;
}

export function isCordoned(node: KubeObject): boolean {
  return valueAt(node, 'spec', 'unschedulable') === true;
}

/** On k3s and RKE2, where such a node may have no other role. */
export function isEtcd(node: KubeObject): boolean {
  return labelOf(node, ETCD_LABEL) !== undefined;
}

export function internalIpsOf(node: KubeObject): string[] {
  return listAt(node, 'status', 'addresses')
    .filter((address) => stringAt(address, 'type') === 'InternalIP')
    .map((address) => stringAt(address, 'address') ?? '');
}

/** Empty until its kubelet has reported one. */
export function bootIdOf(node: KubeObject): string {
  return stringAt(node, 'status', 'nodeInfo', 'bootID') ?? '';
}

/** Empty until its kubelet has reported one. */
export function kubeletVersionOf(node: KubeObject): string {
  return stringAt(node, 'status', 'nodeInfo', 'kubeletVersion') ?? '';
}
