// Holds the platform release still during a run, so that the new charts cannot arrive before their migrations.
import { attempt, withAdvice } from '../base/errors.ts';
import type { Run } from '../operation/operation.ts';
import { valueAt } from '../base/json.ts';
import { type Change, update } from '../operation/change.ts';
import { HelmRelease } from './kinds.ts';
import { isSuspended, PLATFORM_RELEASE } from './platform.ts';
import { annotationOf, idFor, type Observed } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';

/** Says that the plugin suspended the release, and holds the former `spec.suspend`: `false` or `unset`. */
export const SUSPENDED = 'kubectl-cozy/suspended';

export function platformReleaseId(namespace: string): string {
  return idFor(HelmRelease, { namespace, name: PLATFORM_RELEASE });
}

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
  return finding('still-suspended', platformReleaseId(namespace), message);
}

export interface Hold {
  namespace: string;
  suspends: boolean;
  resumes: boolean;
  /** The command whose next success resumes it after a failure. */
  command: string;
}

/** After a failure the release stays suspended: resuming would let new charts meet objects that are half migrated. */
export async function whileSuspended(
  run: Run,
  { namespace, suspends, resumes, command }: Hold,
  work: () => Promise<void>,
): Promise<void> {
  const set = (rule: typeof suspend) =>
    run.keep(async (reader) => ({ changes: rule(await readPlatformRelease(reader, namespace)) }));
  let suspended = false;
  try {
    if (suspends) suspended = (await set(suspend)).length > 0;
    await work();
    if (resumes) await set(resume);
  } catch (error) {
    const release = await attempt(readPlatformRelease(run.cleanUp.reader, namespace));
    if (!(release.ok ? isSuspendedByPlugin(release.value) : suspended)) throw error;
    throw withAdvice(error, {
      details: [
        `${platformReleaseId(namespace)} stays suspended, so that no new chart arrives before its migration.`,
        `Do not resume it by hand: the next "${command}" that succeeds resumes it.`,
      ],
    });
  }
}
