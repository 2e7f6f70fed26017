// A release travels through these layers in turn, and has arrived when all of them hold.
import { sortBy } from '../../base/collections.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { type Finding, finding } from '../../report/finding.ts';

export type LayerName = 'operator' | 'source' | 'migrations' | 'packages' | 'artifacts' | 'releases';

/** Something that keeps a layer from holding. */
export interface Pending extends Finding {
  object: string;
  /** It was tried and went wrong, so time alone may not mend it. */
  failed: boolean;
}

export interface Layer {
  layer: LayerName;
  done: boolean;
  ready: number;
  total: number;
  pending: Pending[];
  /** Releases that are not waited for. */
  leftBehind?: Finding[];
}

function pendingOf(failed: boolean) {
  return (reason: string, object: KubeObject | string, message: string): Pending => {
    const found = finding(reason, object, message);
    return { ...found, object: found.object ?? '', failed };
  };
}

export const awaited = pendingOf(false);
export const failed = pendingOf(true);

/** From one answer for each of its parts; `undefined` stands for a part that holds. */
export function layerOf(layer: LayerName, parts: readonly (Pending | undefined)[]): Layer {
  const pending = sortBy(
    parts.filter((part) => part !== undefined),
    (part) => (part.failed ? 0 : 1),
    ({ object }) => object,
  );
  return { layer, done: !pending.length, ready: parts.length - pending.length, total: parts.length, pending };
}
