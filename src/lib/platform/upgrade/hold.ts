// Holds the platform release from before the installer changes until `release`. If the old chart rendered again in
// between, it would copy the new digest into the packages with no hook, and every chart would arrive unmigrated.
import { isDeepStrictEqual } from 'node:util';
import { recordAt } from '../../base/json.ts';
import { readHook } from '../../cozystack/hook.ts';
import { PLATFORM_NAMESPACE, readPlatformRelease } from '../../cozystack/platform.ts';
import { Hold, isSuspended } from '../../flux/hold.ts';
import { PLATFORM_RELEASE_ID } from '../../health/arrival/releases.ts';
import { PACKAGES_SOURCE, readRepository } from '../../health/source.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { Observed } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { whyChartsMayBeNew } from '../../migrate/starting-point.ts';
import { isHeldForMigrations } from '../../migrate/suspension.ts';
import { TerminalError } from '../../operation/until.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { hasWayBack } from './stages.ts';
import type { UpgradeState } from './state.ts';

/** @blocker suspended Someone else has suspended the platform release. */
export function foreignSuspension(release: Observed | undefined): Finding[] {
  if (!release || !isSuspended(release) || isHeldForMigrations(release)) return [];
  const message = 'someone else has suspended it; find out why, and see what lifting that would do';
  const commands = [kubectl(`cozy extension repair ${PLATFORM_NAMESPACE}/${release.metadata.name} --resume --dry-run`)];
  return [{ ...finding('suspended', release, message), commands }];
}

export async function readPackagesRef(reader: Reader): Promise<UpgradeState['packages']> {
  return recordAt(await readRepository(reader, PLATFORM_NAMESPACE, PACKAGES_SOURCE), 'spec', 'ref') ?? null;
}

export async function havePackagesMoved(reader: Reader, { packages }: UpgradeState): Promise<boolean> {
  return !isDeepStrictEqual(await readPackagesRef(reader), packages);
}

/** Why new charts have come or may have; undefined while they are held back. */
export async function whyChartsAreIn(reader: Reader, state: UpgradeState): Promise<string | undefined> {
  const { stage, held, operations } = state;
  if (state.letInEarly ?? (stage !== 'abort' && !hasWayBack(stage))) return 'the platform release was resumed';
  if (await havePackagesMoved(reader, state)) return `OCIRepository ${PACKAGES_SOURCE} points at other packages`;
  if (stage === 'release') {
    const release = await readPlatformRelease(reader, PLATFORM_NAMESPACE);
    if (release && !isSuspended(release)) return 'the platform release was resumed';
  }
  const hook = await readHook(reader, PLATFORM_NAMESPACE);
  if (hook && hook.metadata.uid !== state.oldHook) return "the new chart's hook has run";
  return held && operations.length ? whyChartsMayBeNew(reader, PLATFORM_NAMESPACE, held) : undefined;
}

/** `wasHeld`: an earlier run has suspended it. */
export function platformHold(wasHeld: boolean): Hold {
  const read = async (reader: Reader) => {
    const release = await readPlatformRelease(reader, PLATFORM_NAMESPACE);
    if (!release) throw new TerminalError(`${PLATFORM_RELEASE_ID} has gone, so nothing holds the new charts back`);
    return [release];
  };
  return new Hold({ holder: 'platform upgrade', read, reason: 'hold the new charts back', barrier: true, wasHeld });
}
