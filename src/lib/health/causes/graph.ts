// The one graph of `why`: what waits for what, and what is wrong at the ends. Pure.
import { sortBy, unique } from '../../base/collections.ts';
import { shown, utcTime } from '../../helm/details.ts';
import type { Ref } from '../../kube/objects.ts';
import type { Finding } from '../../report/finding.ts';
import type { TypedRef } from '../object-summary.ts';
import type { State } from '../state.ts';

/** An object that is reached for several reasons has the first of them. */
const CAUSES = [
  /** A node that is absent or not Ready, and has the pod, the only copy of its volume, or still its attachment. */
  'node-down',
  /** The ResourceQuota that a condition or event blames. */
  'quota',
  /** The configuration of a webhook that is blamed, and has no ready endpoint. */
  'webhook-down',
  /** The same, where a certificate is at fault. */
  'webhook-certificate',
  /** The same, for any other fault. */
  'webhook-failing',
  /** A pod's PVC, or a PVC's StorageClass. With `--deep`, also whatever was deleted from an installed HelmRelease. */
  'missing',
  /** A PVC without a volume, unless a populator is filling it. */
  'claim-unbound',
  /** A pod that fits no node. */
  'unschedulable',
  /** A VolumeAttachment in error. */
  'attach-failed',
  /** A pod whose image cannot be pulled. */
  'image-pull',
  /** A pod whose container ran out of memory. */
  'oom-killed',
  /**
   * A pod whose container backs off or cannot be started, or is unready after three restarts and a failed end in the
   * last ten minutes. One that is ready between back-offs counts until it has outlived its last run.
   */
  'crash-loop',
  /** A pod whose container cannot be created, or whose volume lacks its Secret, ConfigMap, key or path. */
  'bad-config',
  /** The last evicted pod of a controller that has lost more pods so than it has replicas. */
  'evicted',
  /** A VM that a disk error has paused. */
  'io-error',
  /** The failed hook Job of a HelmRelease that is not healthy. */
  'hook-failed',
  /** Holds a deletion: an APIService is down, and no namespace can be emptied. */
  'api-unavailable',
  /** Holds a deletion: Flux needs the tenant cluster's API server. */
  'remote-uninstall',
  /**
   * Holds a deletion: Strimzi's or Kamaji's finalizer, whose controller or owner is gone. Only here is a command
   * offered that removes one.
   */
  'finalizer-orphaned',
  /** Holds a deletion: a pod mounts the claim, or a tenant cluster uses the DataStore. */
  'in-use',
  /** Holds a deletion: any other finalizer, with who set it. */
  'finalizer',
  /** What is being deleted, where nothing is named that holds it. */
  'terminating',
  /** The last object before a read that failed. */
  'unknown',
  /**
   * What has been unready for five minutes, or gives no time, and leads to nothing more telling. Also a pod that ended
   * and was not replaced.
   */
  'not-ready',
] as const;
export type CauseName = (typeof CAUSES)[number];

/** What is wrong with one object, with the facts that its next step needs. */
export interface CauseFinding extends Finding<CauseName> {
  ref: TypedRef;
  finalizers?: readonly string[];
  /** The object does not exist. */
  absent?: true;
  /** The Service behind a webhook or an API. */
  service?: Required<Ref>;
  /** Since when, if an object tells. */
  since?: string;
  /** The container, and which of its runs, whose log would tell more. */
  log?: { container: string; previous: boolean };
  /** The release that rendered what is missing. */
  renderedBy?: Ref;
  /** The finalizer that nobody will remove, and what pins it down. */
  orphaned?: { finalizer: string; index: number; uid: string };
}

export function causeFinding(
  reason: CauseName,
  ref: TypedRef,
  message: string,
  facts: Partial<CauseFinding> = {},
): CauseFinding {
  return { reason, object: ref.id, message, ref, ...facts };
}

/** As it is printed in JSON. */
export interface Cause {
  id: string;
  cause: CauseName;
  message: string;
  /** The releases that were asked about, and the namespaces being deleted, that lead to it. */
  affects: string[];
  victims: string[];
  related: string[];
  finalizers: string[];
  since?: string;
  /** The last lines of a crashing container, if they were asked for. */
  log?: string[];
}

/** `waits` joins extensions and their sources. `has` leads from a release down to its objects, and on to what they need. */
export type Relation = 'waits' | 'has';

export interface Edge<T = unknown> {
  from: Vertex<T>;
  to: Vertex<T>;
  relation: Relation;
  /** What ties the one to the other, where that is not plain: "is on that node". */
  note?: string;
  /** `from` names `to` in its own conditions or events. */
  named?: boolean;
}

export interface Vertex<T = unknown> {
  id: string;
  incoming: Edge<T>[];
  outgoing: Edge<T>[];
  /** Set on a cause. */
  finding?: CauseFinding;
  /** Set on what a cause can affect. */
  symptom?: boolean;
  /** Of a release that is a symptom, if it was judged. */
  state?: State;
  /** What `extension` knows of an extension or a source that is not healthy. */
  extension?: T;
}

/** A finding on another object, or on the same, and how the examined object comes to it. */
export type Blame = Pick<Edge, 'note' | 'named'> & { finding: CauseFinding };

/** `starts`, and all that `next` leads to from them. No recursion: a chain may be long. */
export function reachable<V>(starts: Iterable<V>, next: (from: V) => Iterable<V>): Set<V> {
  const reached = new Set(starts);
  for (const one of reached) for (const other of next(one)) reached.add(other);
  return reached;
}

export function sourcesOf<T>({ incoming }: Vertex<T>, relation: Relation): Vertex<T>[] {
  return incoming.filter((edge) => edge.relation === relation).map(({ from }) => from);
}

export function targetsOf<T>({ outgoing }: Vertex<T>, relation: Relation): Vertex<T>[] {
  return outgoing.filter((edge) => edge.relation === relation).map(({ to }) => to);
}

/** These, and all that has one of them below it. */
export function allAbove<T>(vertices: Iterable<Vertex<T>>): Set<Vertex<T>> {
  return reachable(vertices, (vertex) => sourcesOf(vertex, 'has'));
}

export function allBelow<T>(start: Vertex<T>): Set<Vertex<T>> {
  return reachable([start], (vertex) => targetsOf(vertex, 'has'));
}

export class CauseGraph<T = unknown> {
  readonly vertices = new Map<string, Vertex<T>>();

  /** Made on first use. */
  vertex(id: string): Vertex<T> {
    let vertex = this.vertices.get(id);
    if (!vertex) this.vertices.set(id, (vertex = { id, incoming: [], outgoing: [] }));
    return vertex;
  }

  link(fromId: string, toId: string, relation: Relation, { note, named }: Omit<Blame, 'finding'> = {}): void {
    const [from, to] = [this.vertex(fromId), this.vertex(toId)];
    const fewer = from.outgoing.length < to.incoming.length ? from.outgoing : to.incoming;
    if (fewer.some((edge) => edge.from === from && edge.to === to && edge.relation === relation)) return;
    const edge = { from, to, relation, note, named };
    from.outgoing.push(edge);
    to.incoming.push(edge);
  }

  /** Each has the next below it. */
  linkDown(ids: readonly string[]): void {
    for (const [index, id] of ids.entries()) {
      const above = ids[index - 1];
      if (above !== undefined && above !== id) this.link(above, id, 'has');
    }
  }

  /** Whether it is a cause, or has one below it. */
  leadsToCause(id: string): boolean {
    return [...allBelow(this.vertex(id))].some(({ finding }) => finding);
  }

  /** The same findings in any order give the same cause. */
  blame(fromId: string, { finding, ...how }: Blame): void {
    const vertex = this.vertex(finding.ref.id);
    if (fromId !== vertex.id) this.link(fromId, vertex.id, 'has', how);
    const known = vertex.finding ?? finding;
    const [first = finding] = sortBy(
      [known, finding],
      ({ reason }) => CAUSES.indexOf(reason),
      ({ message }) => message,
    );
    const both = (field: 'related' | 'finalizers') => unique([...(known[field] ?? []), ...(finding[field] ?? [])]);
    vertex.finding =
      known === finding ? finding : { ...first, related: both('related'), finalizers: both('finalizers') };
  }

  /** The one that affects most first. */
  causes(): Cause[] {
    const causes = [...this.vertices.values()].flatMap((vertex): Cause[] => {
      const { id, finding, incoming } = vertex;
      if (!finding) return [];
      const above = [...allAbove([vertex])];
      const victims = [
        ...above.filter((one) => one !== vertex && one.id.startsWith('Pod ')),
        ...incoming.filter(({ named }) => named).map(({ from }) => from),
      ];
      const idsOf = (vertices: readonly Vertex<T>[]) => unique(vertices.map((one) => one.id)).sort();
      const cause = {
        id,
        cause: finding.reason,
        message: shown(finding.message) ?? '',
        affects: idsOf(above.filter(({ symptom }) => symptom)),
        victims: idsOf(victims),
        related: (finding.related ?? []).toSorted(),
        finalizers: (finding.finalizers ?? []).toSorted(),
        since: utcTime(finding.since),
      };
      return [cause];
    });
    return sortBy(
      causes,
      ({ affects }) => -affects.length,
      ({ id }) => id,
    );
  }
}
