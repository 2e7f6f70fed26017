import type { Reader } from '../../kube/reader.ts';
import type { Extension } from './assess.ts';
import { incompleteness, type Outcome } from './outcome.ts';
import { type Query, Reading } from './reading.ts';
import type { Unread } from './unread.ts';

export interface StatusReport {
  items: Extension[];
  absent: string[];
  unread: Unread[];
}

export async function readStatus(reader: Reader, query: Query): Promise<Outcome<StatusReport>> {
  const reading = new Reading(reader, query);
  const { gaps } = reading.inventory;
  const { claims, absent } = await reading.inventory.selectExisting();
  const items = await Promise.all(claims.map(reading.assess));
  return { report: { items, absent, unread: gaps.unread }, failure: incompleteness(gaps, reading.errors) };
}
