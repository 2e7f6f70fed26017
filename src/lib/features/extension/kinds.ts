import { HelmRelease, Package } from '../../cozystack/kinds.ts';
import { defineKind, type Kind } from '../../kube/kinds.ts';

export const ClusterExtension = defineKind('olm.operatorframework.io/v1', 'ClusterExtension');

/** By name. */
export const EXTENSION_KINDS: readonly Kind[] = [ClusterExtension, HelmRelease, Package];

/** One of Flux's source kinds, as a reference names it. */
export function sourceKind(kind: string): Kind {
  return defineKind('source.toolkit.fluxcd.io/v1', kind, `${kind.toLowerCase().replace(/y$/, 'ie')}s`);
}
