import type { Reader } from '../../kube/reader.ts';
import type { Extension } from './assess.ts';
import type { Claim } from './claims.ts';
import { incompleteness, type Outcome } from './outcome.ts';
import { type Query, Reading } from './reading.ts';
import { type Graph, type Root, rootsOf } from './roots.ts';
import type { Unread } from './unread.ts';
import { Walk } from './walk.ts';

export interface WhyReport {
  healthy: boolean;
  roots: Root[];
  unread: Unread[];
}

/** What the roots were found from, for drawing them. */
export interface Diagnosis {
  selected: readonly Extension[];
  graph: Graph;
  roots: Root[];
}

export type Explained = Outcome<WhyReport> & { diagnosis: Diagnosis };

export async function diagnose(reading: Reading, claims: readonly Claim[]): Promise<Diagnosis> {
  const selected = await Promise.all(claims.map(reading.assess));
  const graph = await new Walk(reading).from(claims.filter((_, index) => !selected[index]?.healthy));
  return { selected, graph, roots: rootsOf(graph) };
}

export async function readWhy(reader: Reader, query: Query): Promise<Explained> {
  const reading = new Reading(reader, query);
  const { gaps } = reading.inventory;
  const diagnosis = await diagnose(reading, (await reading.inventory.selectExisting()).claims);
  const { roots } = diagnosis;
  const failure = incompleteness(gaps, reading.errors);
  return { report: { healthy: !roots.length && !failure, roots, unread: gaps.unread }, failure, diagnosis };
}
