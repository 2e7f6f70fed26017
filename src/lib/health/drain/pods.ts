// Which pods a drain touches.
import { listAt, recordAt, stringAt, valueAt } from '../../base/json.ts';
import { isLauncher } from '../../cozystack/kubevirt.ts';
import {
  annotationOf,
  isDeleting,
  type KubeObject,
  type Observed,
  type OwnerReference,
  phaseOf,
} from '../../kube/objects.ts';
import { isFinished } from '../status.ts';
import { type Obstacle, obstacle } from './obstacle.ts';

const MIRROR = 'kubernetes.io/config.mirror';
const DOMAIN = 'kubevirt.io/domain';

export function nodeOf(pod: KubeObject): string | undefined {
  return stringAt(pod, 'spec', 'nodeName');
}

export function controllerOf(pod: KubeObject): OwnerReference | undefined {
  return pod.metadata.ownerReferences?.find(({ controller }) => controller);
}

function isMirror(pod: KubeObject): boolean {
  return annotationOf(pod, MIRROR) !== undefined;
}

/** A drain leaves these where they are. */
export function staysOnNode(pod: KubeObject): boolean {
  return isMirror(pod) || controllerOf(pod)?.kind === 'DaemonSet';
}

/** A running pod that a drain evicts. A VM's pod is not one: KubeVirt decides about it, whatever its budget says. */
export function isDisplaced(pod: KubeObject): boolean {
  return !staysOnNode(pod) && !isLauncher(pod) && phaseOf(pod) !== 'Pending' && !isFinished(pod) && !isDeleting(pod);
}

/** The name of the VirtualMachineInstance that runs in `pod`, if one does. */
export function instanceIn(pod: KubeObject): string | undefined {
  const owner = controllerOf(pod);
  if (owner?.kind === 'VirtualMachineInstance') return owner.name;
  return isLauncher(pod) ? annotationOf(pod, DOMAIN) : undefined;
}

export function hasEmptyDir(pod: KubeObject): boolean {
  return listAt(pod, 'spec', 'volumes').some((volume) => recordAt(volume, 'emptyDir'));
}

export function barePodsAmong(pods: readonly KubeObject[]): Obstacle<'no-controller'>[] {
  return pods
    .filter((pod) => !isFinished(pod) && !isMirror(pod) && !controllerOf(pod))
    .map((pod) => obstacle('warn', 'no-controller', pod, 'has no controller, so nothing brings it back'));
}

/** The little of a pod that a drain is judged by, so that all pods of a large cluster can be held. */
export function essentialsOf(pod: Observed): Observed {
  const { annotations = {}, ...metadata } = pod.metadata;
  const kept = Object.entries(annotations).filter(([key]) => key === MIRROR || key === DOMAIN);
  return {
    apiVersion: pod.apiVersion,
    kind: pod.kind,
    metadata: { ...metadata, annotations: Object.fromEntries(kept) },
    spec: {
      nodeName: nodeOf(pod),
      nodeSelector: valueAt(pod, 'spec', 'nodeSelector'),
      affinity: { nodeAffinity: valueAt(pod, 'spec', 'affinity', 'nodeAffinity') },
      tolerations: valueAt(pod, 'spec', 'tolerations'),
      volumes: listAt(pod, 'spec', 'volumes').filter(
        (volume) => recordAt(volume, 'persistentVolumeClaim') ?? recordAt(volume, 'emptyDir'),
      ),
    },
    status: {
      phase: phaseOf(pod),
      conditions: listAt(pod, 'status', 'conditions').filter((condition) => stringAt(condition, 'type') === 'Ready'),
    },
  };
}
