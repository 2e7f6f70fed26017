// From a graph of what waits for what, to its root causes. Pure, and without recursion: a chain may be long.
import { groupBy, sortBy } from '../../base/collections.ts';
import type { Identity, Progress, State } from '../../health/state.ts';
import type { Extension, ExtensionStatus } from './extension.ts';

export type RootCause = State | 'missing' | 'disabled' | 'cycle';

export interface Vertex extends Identity {
  cause: RootCause;
  message: string | undefined;
  /** The ids of what it waits for. */
  edges: readonly string[];
  status?: ExtensionStatus;
  extension?: Extension;
  /** Flux reports a failure, and is trying nothing. */
  outdated?: boolean;
  /** What would make a missing source again: a PackageSource's name, or the platform release's `namespace/name`. */
  madeBy?: string;
}

export interface Root extends Identity {
  cause: RootCause;
  message: string | undefined;
  progressing: Progress | undefined;
  stalled: string | undefined;
  failures: number | undefined;
  members: string[] | undefined;
  count: number;
  blocks: string[];
}

export type Graph = ReadonlyMap<string, Vertex>;
export type Waiters = (id: string) => readonly string[];

/** Who waits for an id directly, by id. */
export function waitersIn(graph: Graph): Waiters {
  const pairs = sortBy(graph.values(), ({ id }) => id).flatMap(({ id, edges }) => edges.map((to) => ({ id, to })));
  const byTarget = groupBy(pairs, ({ to }) => to);
  return (target) => byTarget.get(target)?.map(({ id }) => id) ?? [];
}

/** `starts`, and all that `next` leads to from them. */
function reach(starts: readonly string[], next: Waiters): string[] {
  const reached = new Set(starts);
  for (const id of reached) for (const other of next(id)) reached.add(other);
  return [...reached];
}

/** Each id after all that it leads to, cycles apart. */
function finishingOrder(graph: Graph): string[] {
  const order: string[] = [];
  const seen = new Set<string>();
  const stack = [...graph.keys()].map((id) => ({ id, finished: false }));
  for (let top = stack.pop(); top; top = stack.pop()) {
    if (top.finished) order.push(top.id);
    if (seen.has(top.id)) continue;
    seen.add(top.id);
    stack.push({ id: top.id, finished: true });
    for (const id of graph.get(top.id)?.edges ?? []) stack.push({ id, finished: false });
  }
  return order;
}

/** The groups of ids that reach each other, by Kosaraju's algorithm. */
function componentsOf(graph: Graph, waiters: Waiters): string[][] {
  const placed = new Set<string>();
  const components: string[][] = [];
  for (const start of finishingOrder(graph).reverse()) {
    if (placed.has(start)) continue;
    const component = reach([start], (id) => waiters(id).filter((other) => !placed.has(other)));
    for (const id of component) placed.add(id);
    components.push(component.sort());
  }
  return components;
}

export function rootsOf(graph: Graph): Root[] {
  const waiters = waitersIn(graph);
  const roots = componentsOf(graph, waiters).flatMap((members): Root[] => {
    const vertex = graph.get(members[0] ?? '');
    if (!vertex) return [];
    const { id, kind, namespace, name, edges, message } = vertex;
    const isCycle = members.length > 1 || edges.includes(id);
    if (edges.length && !isCycle) return [];
    const blocks = reach(members, waiters).slice(members.length).sort();
    return [
      {
        id,
        kind,
        namespace,
        name,
        cause: isCycle ? 'cycle' : vertex.cause,
        message,
        progressing: vertex.extension?.progressing,
        stalled: vertex.extension?.stalled,
        failures: vertex.extension?.failures,
        members: isCycle ? members : undefined,
        count: blocks.length,
        blocks,
      },
    ];
  });
  return sortBy(
    roots,
    ({ count }) => -count,
    ({ id }) => id,
  );
}
