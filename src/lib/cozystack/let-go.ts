import { isDeleting, type Observed } from '../kube/objects.ts';
import { type Change, remove, update } from '../operation/change.ts';

/**
 * Removes a HelmRelease and leaves what it installed. Deleted with its finalizer it would be uninstalled, and Helm
 * deletes even what it has only adopted. The changes belong in one task: each write is then guarded by the version that
 * the one before made, so a finalizer that returns is a conflict.
 */
export function letGo(release: Observed, reason: string): Change[] {
  return [
    ...update(release, { spec: { suspend: true } }, 'stop Flux from acting on it'),
    ...update(release, { metadata: { finalizers: null } }, 'so that nothing is uninstalled'),
    ...(isDeleting(release) ? [] : remove(release, reason)),
  ];
}
