import { UsageError } from '../../base/errors.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import type { Kind } from '../../kube/kinds.ts';
import { EXTENSION_KINDS } from './kinds.ts';

const NAME = /^(?:([a-z0-9][-a-z0-9]{0,62})\/)?([^\s/]+)$/;

export interface Selection {
  kinds: readonly Kind[];
  /** With a namespace, nothing is listed cluster-wide. */
  namespace?: string;
  name?: string;
}

export function selectionOf(given: { name?: string; kind?: Kind; namespace?: string }): Selection {
  const [, prefix, name] = NAME.exec(given.name ?? '') ?? [];
  if (given.name !== undefined && !name) throw new UsageError(`"${given.name}" is neither NAME nor NAMESPACE/NAME`);
  if (prefix && given.namespace && prefix !== given.namespace) {
    throw new UsageError(`the name is in namespace ${prefix}, but --namespace is ${given.namespace}`, {
      next: 'Leave one of them out.',
    });
  }
  const namespace = prefix ?? given.namespace;
  if (!namespace) return { kinds: given.kind ? [given.kind] : EXTENSION_KINDS, name };
  if (given.kind && given.kind !== HelmRelease) {
    throw new UsageError(`a ${given.kind.kind} has no namespace`, { next: 'Leave the namespace out.' });
  }
  return { kinds: [HelmRelease], namespace, name };
}

/** `HelmRelease named web in namespace shop`, for "there is no …". */
export function describeSelection({ kinds, namespace, name }: Selection): string {
  const kind = kinds.length === 1 ? kinds[0]?.kind : undefined;
  return [kind ?? 'extension', name && `named ${name}`, namespace && `in namespace ${namespace}`]
    .filter(Boolean)
    .join(' ');
}
