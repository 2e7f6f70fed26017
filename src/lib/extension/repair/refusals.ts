// What forbids a repair whatever the state, because Flux's next pass could cost data.
import { numberAt, stringAt, valueAt } from '../../base/json.ts';
import { PLATFORM_NAMESPACE, PLATFORM_RELEASE } from '../../cozystack/platform.ts';
import { findRelease, RELEASES } from '../../cozystack/releases.ts';
import { readRequestedRelease } from '../../cozystack/requested-release.ts';
import { readStamp } from '../../cozystack/stamp.ts';
import { holderOf } from '../../flux/hold.ts';
import { sourceBlockers } from '../../health/source-guard.ts';
import { fetchedRevision, PACKAGES_SOURCE, PLATFORM_SOURCE, readRepository } from '../../health/source.ts';
import { movesOf } from '../../helm/flux.ts';
import { newestOf } from '../../helm/revisions.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { KubeObject, Observed } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { editsRecord, type Examined, type Repair } from './examine.ts';

/**
 * @blocker migrating A migration holds it; or it is the suspended platform release, with migrations pending or nothing
 *   fetched. Only this blocks `--orphan`.
 */
function migrating(release: KubeObject, why: string): Finding {
  const by = holderOf(release) === 'platform upgrade' ? '"platform upgrade"' : '"migrate run" or "platform upgrade"';
  const message = `its suspension holds new charts back until their migrations have run (${why}). Only ${by} lifts it`;
  return { ...finding('migrating', release, message), commands: [kubectl('cozy platform status')] };
}

/** If the packages are those of the requested release already, the suspension holds nothing back. */
async function haveChartsCome(reader: Reader): Promise<boolean> {
  const [asked, packages] = await Promise.all(
    [PLATFORM_SOURCE, PACKAGES_SOURCE].map(async (name) =>
      fetchedRevision(await readRepository(reader, PLATFORM_NAMESPACE, name)),
    ),
  );
  return asked !== undefined && asked === packages;
}

async function whyUnmigrated(reader: Reader): Promise<string | undefined> {
  const [tag, stamp, [unfetched]] = await Promise.all([
    readRequestedRelease(reader, PLATFORM_NAMESPACE),
    readStamp(reader, PLATFORM_NAMESPACE),
    sourceBlockers(reader, PLATFORM_NAMESPACE),
  ]);
  if (tag === null) return 'the installed release cannot be told';
  const target = findRelease(RELEASES, tag)?.target;
  if (target === undefined)
    return (await haveChartsCome(reader)) ? unfetched?.message : `it is not known how far ${tag} migrates`;
  if (stamp.version !== target) return `the stamp is ${stamp.version ?? stamp.state}, and ${tag} needs ${target}`;
  return unfetched?.message;
}

export function heldByMigration(release: Observed): Finding[] {
  const holder = holderOf(release);
  return holder && holder !== 'extension repair' ? [migrating(release, `"${holder}" has suspended it`)] : [];
}

/** Whoever has suspended the platform release, that may be all that keeps new charts from unmigrated objects. */
export async function heldForMigrations({ release, status, reading }: Examined): Promise<Finding[]> {
  const isPlatform = status.namespace === PLATFORM_NAMESPACE && status.name === PLATFORM_RELEASE;
  if (!isPlatform || !status.suspended || heldByMigration(release).length) return heldByMigration(release);
  const why = await whyUnmigrated(reading.reader);
  return why ? [migrating(release, why)] : [];
}

/** @blocker moved Its release name, namespace or chart name has changed, so Flux would uninstall first. */
export function moved(release: KubeObject): Finding[] {
  const moves = movesOf(release).map(({ what, from, to }) => `${what} ${to} where it has ${from}`);
  const message = `its spec gives ${moves.join(', and ')}. Flux would uninstall it first, volumes included: put that back`;
  return moves.length ? [finding('moved', release, message)] : [];
}

function isRemedied(release: KubeObject, action: 'install' | 'upgrade'): boolean {
  const settings = valueAt(release, 'spec', action);
  if (stringAt(settings, 'strategy', 'name') === 'RetryOnFailure') return false;
  const remediation = valueAt(settings, 'remediation');
  return (numberAt(remediation, 'retries') ?? 0) !== 0 || valueAt(remediation, 'remediateLastFailure') === true;
}

function makesUpgrade({ health, revisions }: Examined, repair: Repair): boolean {
  const hasBase = ['failed', 'superseded'].includes(newestOf(revisions)?.status ?? '');
  return health.installed === true || editsRecord(repair) || (hasBase && (repair === 'force' || repair === 'resume'));
}

/**
 * What Flux would do about a new failure.
 * @blocker would-uninstall Its `remediation` would answer a new failure with an uninstall.
 * @warning may-roll-back Its `remediation` would answer a new failure with a rollback.
 */
export function remedies(examined: Examined, repair: Repair): { blockers: Finding[]; warnings: Finding[] } {
  const { release } = examined;
  const onUpgrade = isRemedied(release, 'upgrade');
  const uninstalls = stringAt(release, 'spec', 'upgrade', 'remediation', 'strategy') === 'uninstall';
  const actions = [
    ...(isRemedied(release, 'install') && !makesUpgrade(examined, repair) ? ['install'] : []),
    ...(onUpgrade && uninstalls ? ['upgrade'] : []),
  ];
  const fields = actions.map((action) => `spec.${action}.remediation`).join(' and ');
  const loss = `if the ${actions.join(' or ')} fails, Flux uninstalls it, volumes included. First take ${fields} out, or use the strategy RetryOnFailure`;
  const rollback = 'if the upgrade fails, Flux rolls it back, which deletes what only the new revision has made';
  return {
    blockers: actions.length ? [finding('would-uninstall', release, loss)] : [],
    warnings: onUpgrade && !uninstalls ? [finding('may-roll-back', release, rollback)] : [],
  };
}
