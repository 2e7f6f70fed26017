import { sortBy } from '../base/collections.ts';
import { listAt, stringAt } from '../base/json.ts';
import { Node } from '../kube/kinds.ts';
import { isControlPlane, isCordoned, isEtcd, kubeletVersionOf } from '../kube/nodes.ts';
import { isTrue, labelOf, type Labels, type Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import { ABSENT, PRESENT, type Toleration } from './plan/plan.ts';
import { compareVersions, parseVersion, type Version } from './version.ts';

export interface Taint {
  key: string;
  value: string;
  effect: string;
}

/** The little that an upgrade needs of a node; a real one is mostly its list of images. */
export interface NodeFacts {
  name: string;
  /** Metadata only, which is enough to patch it. */
  object: Observed;
  kubelet: string;
  version: Version | undefined;
  ready: boolean;
  cordoned: boolean;
  controlPlane: boolean;
  /** It runs the control plane or etcd, so only one such node may be down at a time. */
  server: boolean;
  osImage: string;
  taints: Taint[];
}

export function factsOf(node: Observed): NodeFacts {
  const { name, uid, resourceVersion, labels, annotations } = node.metadata;
  const kubelet = kubeletVersionOf(node);
  return {
    name,
    object: {
      apiVersion: node.apiVersion,
      kind: node.kind,
      metadata: { name, uid, resourceVersion, labels, annotations },
    },
    kubelet,
    version: parseVersion(kubelet),
    ready: isTrue(node, 'Ready'),
    cordoned: isCordoned(node),
    controlPlane: isControlPlane(node),
    server: isControlPlane(node) || isEtcd(node),
    osImage: stringAt(node, 'status', 'nodeInfo', 'osImage') ?? '',
    taints: listAt(node, 'spec', 'taints').map((taint) => ({
      key: stringAt(taint, 'key') ?? '',
      value: stringAt(taint, 'value') ?? '',
      effect: stringAt(taint, 'effect') ?? '',
    })),
  };
}

export async function readNodes(reader: Reader): Promise<NodeFacts[]> {
  return sortBy(await reader.collect(Node, {}, factsOf), ({ name }) => name);
}

export function selector(labels: Labels): (node: NodeFacts) => boolean {
  const terms = Object.entries(labels);
  return ({ object }) =>
    terms.every(([key, wanted]) => {
      const actual = labelOf(object, key);
      if (wanted === PRESENT) return actual !== undefined;
      return actual === (wanted === ABSENT ? undefined : wanted);
    });
}

export function isAt(node: NodeFacts, target: Version): boolean {
  return node.kubelet === target.text;
}

/** A version that cannot be read may be below the target, so it counts as that. */
export function isBelow({ version }: NodeFacts, target: Version): boolean {
  return !version || compareVersions(version, target) < 0;
}

export function isAbove({ version }: NodeFacts, target: Version): boolean {
  return version !== undefined && compareVersions(version, target) > 0;
}

export function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  if (operator === 'Lt') return parseInt(taint.value) < parseInt(value);
  if (operator === 'Gt') return parseInt(taint.value) > parseInt(value);
  return operator === 'Exists' || value === taint.value;
}
