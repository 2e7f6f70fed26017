// Holds the platform release still during a run, so that the new charts cannot arrive before their migrations.
import { attempt, withAdvice } from '../base/errors.ts';
import { platformReleaseId, readPlatformRelease } from '../cozystack/platform.ts';
import { Hold, holderOf, isSuspended, notedHolder, resume } from '../flux/hold.ts';
import type { Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import type { Change } from '../operation/change.ts';
import type { Run } from '../operation/operation.ts';
import { type Finding, finding } from '../report/finding.ts';

const HOLDER = 'migrate run';

/** An upgrade's hold counts too: while an upgrade is on record no run starts, so that one has been given up. */
export function isHeldForMigrations(release: Observed | undefined): boolean {
  const holder = holderOf(release);
  return holder === HOLDER || holder === 'platform upgrade';
}

/** Whether a run that suspends would have the release in its hands. */
export function wouldHold(release: Observed | undefined): boolean {
  return release !== undefined && (!isSuspended(release) || isHeldForMigrations(release));
}

export function resumePlatform(release: Observed | undefined): Change[] {
  if (!release) return [];
  const holder = notedHolder(release) === 'platform upgrade' ? 'platform upgrade' : HOLDER;
  return resume(release, holder, { reason: 'resume it: an earlier run left it suspended' });
}

/** @warning still-suspended The stamp is below the cluster's target, so the hold stays. */
export function stillSuspended(namespace: string, target: number): Finding {
  const message = `it stays suspended, since the requested release migrates up to ${target}; the run that gets there resumes it`;
  return finding('still-suspended', platformReleaseId(namespace), message);
}

export interface Suspension {
  namespace: string;
  suspends: boolean;
  resumes: boolean;
  /** The command whose next success resumes it after a failure. */
  command: string;
}

/**
 * `work` calls `keepHeld` before each migration. After a failure the release stays suspended: resuming would let new charts
 * meet objects that are half migrated.
 */
export async function whileSuspended(
  run: Run,
  { namespace, suspends, resumes, command }: Suspension,
  work: (keepHeld: () => Promise<void>) => Promise<void>,
): Promise<void> {
  let wasHeld = false;
  const read = async (reader: Reader) => {
    const release = await readPlatformRelease(reader, namespace);
    wasHeld ||= wouldHold(release);
    return release ? [release] : [];
  };
  // The hook's own guard tells whether Flux is at work, and these commands must also work while Flux is down.
  const hold = new Hold({ holder: HOLDER, read, reason: 'suspend it while the migrations run', barrier: false });
  const keepHeld = async () => {
    if (suspends) await hold.pending(run);
  };
  try {
    await keepHeld();
    await work(keepHeld);
    if (resumes)
      await run.keep(async (reader) => ({ changes: resumePlatform(await readPlatformRelease(reader, namespace)) }));
  } catch (error) {
    const release = await attempt(readPlatformRelease(run.cleanUp.reader, namespace));
    if (!(release.ok ? isHeldForMigrations(release.value) : wasHeld)) throw error;
    throw withAdvice(error, {
      details: [
        `${platformReleaseId(namespace)} stays suspended, so that no new chart arrives before its migration.`,
        `Do not resume it by hand: the next "${command}" that succeeds resumes it.`,
      ],
    });
  }
}
