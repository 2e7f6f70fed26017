import type { Reader } from '../../kube/reader.ts';
import type { Extension, ExtensionStatus } from './extension.ts';
import { incompleteness, type Answer } from './answer.ts';
import { type Query, Reading } from './reading.ts';
import { type Graph, type Root, rootsOf } from './roots.ts';
import type { Unread } from '../../health/unread.ts';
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

export type Explained = Answer<WhyReport> & { diagnosis: Diagnosis };

export async function diagnose(reading: Reading, statuses: readonly ExtensionStatus[]): Promise<Diagnosis> {
  const selected = await Promise.all(statuses.map(reading.health));
  const graph = await new Walk(reading).from(statuses.filter((_, index) => !selected[index]?.healthy));
  return { selected, graph, roots: rootsOf(graph) };
}

export async function readWhy(reader: Reader, query: Query): Promise<Explained> {
  const reading = new Reading(reader, query);
  const { failedReads } = reading;
  const diagnosis = await diagnose(reading, (await reading.inventory.selectExisting()).statuses);
  const { roots } = diagnosis;
  const failure = incompleteness(failedReads, reading.errors);
  return { report: { healthy: !roots.length && !failure, roots, unread: failedReads.unread }, failure, diagnosis };
}
