// Holds the platform release still during a run, so that the new charts cannot arrive before their migrations.
import { valueAt } from '../../base/json.ts';
import { type Change, update } from '../../operation/change.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { isSuspended, PLATFORM_RELEASE } from '../../cozystack/platform.ts';
import { annotationOf, idFor, type Observed } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { type Finding, finding } from '../../report/finding.ts';

/** Says that the plugin suspended the release, and holds the former `spec.suspend`: `false` or `unset`. */
const SUSPENDED = 'kubectl-cozy/suspended';

export function readPlatformRelease(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, HelmRelease, { namespace, name: PLATFORM_RELEASE });
}

export function isSuspendedByPlugin(release: Observed | undefined): boolean {
  return release !== undefined && isSuspended(release) && annotationOf(release, SUSPENDED) !== undefined;
}

export function suspend(release: Observed | undefined): Change[] {
  if (!release || isSuspended(release)) return [];
  const former = valueAt(release, 'spec', 'suspend') === false ? 'false' : 'unset';
  const patch = { metadata: { annotations: { [SUSPENDED]: former } }, spec: { suspend: true } };
  return update(release, patch, 'suspend it while the migrations run');
}

/** A release that is suspended without the annotation is someone else's, and stays so. */
export function resume(release: Observed | undefined): Change[] {
  const former = release && annotationOf(release, SUSPENDED);
  if (!release || former === undefined) return [];
  const spec = isSuspended(release) ? { suspend: former === 'false' ? false : null } : undefined;
  return update(
    release,
    { metadata: { annotations: { [SUSPENDED]: null } }, spec },
    'resume it: an earlier run left it suspended',
  );
}

export function stillSuspended(namespace: string, target: number): Finding {
  const message = `it stays suspended, since the requested release migrates up to ${target}; the run that gets there resumes it`;
  return finding('still-suspended', idFor(HelmRelease, { namespace, name: PLATFORM_RELEASE }), message);
}

/** Never by hand: that would let the new charts in with their migrations pending. */
export function howToResume(namespace: string): string[] {
  return [
    `HelmRelease ${namespace}/${PLATFORM_RELEASE} stays suspended, so that no new chart arrives before its migration.`,
    'Do not resume it by hand: the next `migrate run` that succeeds resumes it.',
  ];
}
