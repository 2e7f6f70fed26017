import { installedOf } from '../../helm/revisions.ts';
import type { Reader } from '../../kube/reader.ts';
import type { Claim, OlmClaim, ReleaseClaim } from './claims.ts';
import { incompleteness, type Outcome } from './outcome.ts';
import { type Query, Reading } from './reading.ts';
import type { Storage, Stored } from './storage.ts';
import type { Unread } from './unread.ts';

export interface HistoryEntry {
  revision: number;
  status: string;
  installed: boolean;
  version: string | undefined;
  chart: string | undefined;
  appVersion: string | undefined;
  bundle: string | undefined;
  updated: string | undefined;
  description: string | undefined;
  error: string | undefined;
}

export interface History {
  id: string;
  storage: Storage | undefined;
  /** Undefined, and `error` says why, if they could not be listed. */
  revisions: HistoryEntry[] | undefined;
  error: string | undefined;
}

export interface HistoryReport {
  items: History[];
  unread: Unread[];
}

function historyOf(id: string, stored: Stored): History {
  const current = installedOf(stored.revisions ?? []);
  const revisions = stored.revisions?.map((one) => {
    const { revision, status, version, chart, appVersion, bundle, updated, description, error } = one;
    const installed = one === current;
    return { revision, status, installed, version, chart, appVersion, bundle, updated, description, error };
  });
  return { id, storage: stored.storage, revisions, error: stored.error };
}

async function releasesOf(reading: Reading, claim: Claim): Promise<(ReleaseClaim | OlmClaim)[]> {
  if (claim.kind !== 'Package') return [claim];
  return (await reading.contentsOf(claim)).members.flatMap((member) => member.claim ?? []);
}

export async function readHistory(reader: Reader, query: Query): Promise<Outcome<HistoryReport>> {
  const reading = new Reading(reader, { ...query, decode: 'all' });
  const { gaps } = reading.inventory;
  const { claims } = await reading.inventory.selectExisting();
  const releases = (await Promise.all(claims.map((claim) => releasesOf(reading, claim)))).flat();
  const items = await Promise.all(
    releases.map(async (claim) => historyOf(claim.id, await reading.storage.read(claim))),
  );
  const errors = items.flatMap((item) => [item, ...(item.revisions ?? [])]).flatMap(({ error }) => error ?? []);
  return { report: { items, unread: gaps.unread }, failure: incompleteness(gaps, errors) };
}
