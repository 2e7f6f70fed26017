// Which objects are broken, and which of them is the cause of the others.
import { groupBy, indexBy, sortBy } from '../../base/collections.ts';
import type { Failure } from '../../base/errors.ts';
import { DataVolume } from '../../cozystack/kinds.ts';
import { VirtualMachine } from '../../cozystack/kubevirt.ts';
import { DaemonSet, Deployment, Job, PersistentVolumeClaim, Pod, StatefulSet } from '../../kube/kinds.ts';
import { groupKindOf, groupOf, idFor, type TypeMeta } from '../../kube/objects.ts';
import type { ObjectSummary } from '../object-summary.ts';
import type { Ownership } from '../owner-index.ts';
import { faultAt } from '../pod.ts';
import { whatWasRead } from '../unread.ts';
import { causeFinding, type CauseName, reachable } from './graph.ts';
import { type CauseContext, ObjectRules } from './rules.ts';

export const WORKLOAD_KINDS = [
  DaemonSet,
  DataVolume,
  Deployment,
  Job,
  PersistentVolumeClaim,
  Pod,
  StatefulSet,
  VirtualMachine,
] as const;

/** What has just become unready is probably starting or stopping. */
const GRACE_MS = 5 * 60_000;

/** Objects that are followed side by side. Thousands at once would only hold memory while they wait for the same lists. */
const AT_ONCE = 64;

/** Unlike p-limit it queues nothing, which for thousands of items saves megabytes. */
export async function mapSideBySide<T, R>(items: Iterable<T>, work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const all = [...items];
  const queue = all.entries();
  const worker = async () => {
    for (const [at, item] of queue) results[at] = await work(item);
  };
  await Promise.all(Array.from({ length: Math.min(all.length, AT_ONCE) }, worker));
  return results;
}

export interface BrokenObject extends Ownership {
  object: ObjectSummary;
  /** How many pods of its controller were evicted, if that is why it counts. */
  evictions?: number;
}

const controllerOf = ({ owners }: ObjectSummary) => owners.find(({ controller }) => controller) ?? owners[0];

/** From its topmost owner down to itself. A ReplicaSet would only lengthen the way. */
function chainOf({ object, owners }: BrokenObject): string[] {
  const between = owners.filter(({ kind }) => kind !== 'ReplicaSet' && kind !== 'HelmRelease');
  return [...between.toReversed(), object].map(({ id }) => id);
}

/** Where to look: in one namespace or in all, at the workloads and at these kinds. */
export interface SearchArea {
  namespace: string | undefined;
  kinds: readonly TypeMeta[];
}

/**
 * What an object amounts to, with all below it. `starting` is within its grace, and `importing` rightly takes longer
 * than that, and so excuses what waits for it.
 */
type Outcome = 'cause' | 'importing' | 'starting' | 'nothing';

export class BrokenObjects {
  all: readonly BrokenObject[] = [];
  /** What somebody has switched off. */
  readonly stopped = new Map<string, ObjectSummary>();
  #byId = new Map<string, BrokenObject>();
  /** By the UID of each of their owners, at any depth. */
  #byOwner = new Map<string, { broken: BrokenObject }[]>();
  /** By namespace, or by none for all: a failed read that may hide what a workload leads to. */
  readonly #failures = new Map<string | undefined, Failure>();
  readonly #examinations = new Map<BrokenObject, Promise<void>>();
  /** Of those that no rule fits. */
  readonly #unexplained = new Map<BrokenObject, ObjectRules>();
  readonly #outcomes = new Map<BrokenObject, Outcome>();

  private constructor(private readonly context: CauseContext) {}

  /** `named` are judged too, wherever they are. `isFailing` says of a release's id whether its failed hooks still matter. */
  static async read(
    context: CauseContext,
    areas: readonly SearchArea[],
    named: readonly ObjectSummary[],
    isFailing: (release: string) => boolean,
  ): Promise<BrokenObjects> {
    const found = new BrokenObjects(context);
    const listed = (await Promise.all(areas.map((area) => found.#brokenIn(area, isFailing)))).flat();
    const known = new Set(listed.map(({ object }) => object.uid));
    const others = named.filter(({ uid, trouble, pod, pvc }) => trouble && !pod && !pvc && !known.has(uid));
    found.all = [...listed, ...(await Promise.all(others.map((object) => found.#trace(object))))];
    const ownership = found.all.flatMap((broken) => {
      const uids = new Set([...broken.owners, ...broken.object.owners].map(({ uid }) => uid));
      return [...uids].map((uid) => ({ uid, broken }));
    });
    found.#byId = indexBy(found.all, ({ object }) => object.id);
    found.#byOwner = groupBy(ownership, ({ uid }) => uid);
    return found;
  }

  /** Adds these to the graph, below `from`, with all that is broken among what they own, mount or need. */
  async follow(from: string | undefined, starts: readonly BrokenObject[]): Promise<void> {
    const { graph } = this.context;
    for (const start of starts) graph.linkDown(from === undefined ? chainOf(start) : [from, ...chainOf(start)]);
    const reached = [...reachable(starts, (broken) => this.#below(broken))];
    for (const broken of reached) this.#linkBelow(broken.object, this.#below(broken));
    await Promise.all(reached.map((broken) => this.#examine(broken)));
    for (const broken of reached) this.#outcomeOf(broken);
  }

  /** The same for any object, broken or not. */
  async followObject(object: ObjectSummary): Promise<void> {
    const itself = this.#byId.get(object.id);
    const below = this.#below(itself ?? { object, owners: [] });
    this.#linkBelow(object, below);
    await this.follow(undefined, itself ? [itself] : below);
  }

  #linkBelow({ id }: ObjectSummary, below: readonly BrokenObject[]): void {
    for (const next of below) {
      const chain = chainOf(next);
      const depth = chain.indexOf(id);
      this.context.graph.linkDown(depth < 0 ? [id, next.object.id] : chain.slice(depth));
    }
  }

  #below({ object, owners }: Pick<BrokenObject, 'object' | 'owners'>): BrokenObject[] {
    const { uid, namespace, claims, needs } = object;
    const owned = (this.#byOwner.get(uid) ?? []).map(({ broken }) => broken);
    const mounted = claims.flatMap((name) =>
      [DataVolume, PersistentVolumeClaim].map((kind) => idFor(kind, { namespace, name })),
    );
    const used = [...mounted, ...(needs ? [needs] : [])].flatMap((id) => this.#byId.get(id) ?? []);
    return [...owned, ...used].filter((one) => one.object !== object && !owners.includes(one.object));
  }

  #examine(broken: BrokenObject): Promise<void> {
    const examine = async () => {
      const rules = new ObjectRules(broken.object, this.context, broken.owners);
      // How an evicted pod's containers ended says nothing.
      const blames = broken.evictions ? undefined : await rules.firstThatFits(({ id }) => this.#byId.has(id));
      for (const blame of blames ?? []) this.context.graph.blame(broken.object.id, blame);
      if (blames?.length) this.#outcomes.set(broken, 'cause');
      else if (!blames) this.#unexplained.set(broken, rules);
    };
    const examination = this.#examinations.get(broken) ?? examine();
    this.#examinations.set(broken, examination);
    return examination;
  }

  #outcomeOf(broken: BrokenObject): Outcome {
    const known = this.#outcomes.get(broken);
    if (known) return known;
    // For as long as it is being judged, in case something below it leads back to it.
    this.#outcomes.set(broken, 'nothing');
    const outcome = this.#conclude(
      broken,
      this.#below(broken).map((next) => this.#outcomeOf(next)),
    );
    this.#outcomes.set(broken, outcome);
    this.#unexplained.delete(broken);
    return outcome;
  }

  /** An object that no rule fits is itself the cause, unless something below it tells more. */
  #conclude(broken: BrokenObject, below: readonly Outcome[]): Outcome {
    const { object, owners, evictions } = broken;
    const { trouble = 'has no pod', since, pod } = object;
    const rules = this.#unexplained.get(broken);
    const blame = (reason: CauseName, message: string): Outcome => {
      this.context.graph.blame(object.id, { finding: causeFinding(reason, object, message, { since }) });
      return 'cause';
    };
    if (evictions) return blame('evicted', `${trouble}. It is the last of ${evictions} such pods`);
    if (below.includes('cause')) return 'cause';
    if (object.importing || below.includes('importing')) return 'importing';
    if (!rules || rules.populating) return below.includes('starting') ? 'starting' : 'nothing';
    if (object.job === 'failed')
      return blame(object.hook ? 'hook-failed' : 'not-ready', object.hook ? `this Helm hook ${trouble}` : trouble);
    const isExcused = owners.some(({ stopped }) => stopped) || this.stopped.has(object.needs ?? '');
    if (isExcused || (pod?.finished && owners[0]?.job)) return 'nothing';
    const hidden = pod ? undefined : (this.#failures.get(object.namespace) ?? this.#failures.get(undefined));
    const failure = rules.failure ?? hidden;
    if (failure && !below.length) return blame('unknown', `${trouble}, and nobody can tell why: ${failure.message}`);
    if (since ? this.#isRecent(since) : below.includes('starting')) return 'starting';
    return blame('not-ready', pod?.finished ? `${trouble}. Nothing has replaced it` : rules.withWarning(trouble));
  }

  #isRecent(time: string | undefined): boolean {
    return this.context.index.reader.now() - Date.parse(time ?? '') < GRACE_MS;
  }

  async #brokenIn({ namespace, kinds }: SearchArea, isFailing: (release: string) => boolean): Promise<BrokenObject[]> {
    const types = indexBy([...WORKLOAD_KINDS, ...kinds], groupKindOf).values();
    const lists = await Promise.all([...types].map((type) => this.context.index.list(type, namespace)));
    for (const list of lists.slice(0, WORKLOAD_KINDS.length)) if (!list.ok) this.#failures.set(namespace, list.error);
    const all = lists.flatMap(whatWasRead);
    for (const object of all) if (object.stopped) this.stopped.set(object.id, object);
    const podsByOwner = groupBy(
      all.filter(({ pod }) => pod),
      (pod) => controllerOf(pod)?.uid,
    );
    const isBroken = await this.#judge(all, ({ uid }) => podsByOwner.has(uid));
    const traced = (objects: readonly ObjectSummary[]) => mapSideBySide(objects, (object) => this.#trace(object));
    // A hook that failed once stays, also when its release has recovered.
    const current = (await traced(all.filter(isBroken))).filter(
      ({ object, release }) => object.job !== 'failed' || (release && isFailing(release.id)),
    );
    const hookPods = current.flatMap(({ object }) =>
      object.job === 'failed' ? (podsByOwner.get(object.uid) ?? []) : [],
    );
    const ended = all.filter(
      (one) =>
        one.pod?.finished && !one.pod.completed && !one.deletion && (controllerOf(one)?.kind ?? Job.kind) !== Job.kind,
    );
    return [
      ...current,
      ...(await traced(hookPods.filter((pod) => !isBroken(pod)))),
      ...this.#missed(
        await traced(ended),
        current,
        (uid) => (podsByOwner.get(uid) ?? []).filter(({ pod }) => pod?.ready).length,
      ),
    ];
  }

  /** Of the pods that have ended, those that their controller has not replaced, or whose replacements are evicted too. */
  #missed(
    ended: readonly BrokenObject[],
    broken: readonly BrokenObject[],
    readyOf: (uid: string) => number,
  ): BrokenObject[] {
    const scalerOf = ({ owners }: BrokenObject) => owners.find(({ kind }) => kind !== 'ReplicaSet') ?? owners[0];
    const unready = groupBy(ended.length ? broken.filter(({ object }) => object.pod) : [], scalerOf);
    return [...groupBy(ended, scalerOf)].flatMap(([scaler, pods]) => {
      if (!scaler || pods[0]?.owners.some(({ stopped }) => stopped)) return [];
      const { size = 1, uid, trouble, type } = scaler;
      // A bare ReplicaSet is read without its status.
      const isShort = groupOf(type) === 'apps' && type.kind !== 'ReplicaSet' ? !!trouble : readyOf(uid) < size;
      const replacements = unready.get(scaler) ?? [];
      const newestFirst = sortBy(
        pods,
        ({ object }) => object.since ?? '',
        ({ object }) => object.id,
      ).reverse();
      const evicted = newestFirst.filter(({ object }) => object.pod?.evicted);
      const [last] = evicted.length > size ? evicted : [];
      const tellsMore = ({ object }: BrokenObject) => object.pod?.fault ?? this.#isRecent(object.since);
      if (last && (this.#isRecent(last.object.since) || (isShort && !replacements.some(tellsMore)))) {
        return [{ ...last, evictions: evicted.length }];
      }
      return isShort && !replacements.length ? newestFirst.slice(0, size) : [];
    });
  }

  /** Reads nodes and storage classes only if something depends on them. */
  async #judge(all: readonly ObjectSummary[], hasPod: (job: ObjectSummary) => boolean) {
    const { dependencies, index } = this.context;
    const [nodes, classes] = await Promise.all([
      all.some(({ pod }) => pod?.node && !pod.finished) ? dependencies.nodes() : undefined,
      all.some(({ pvc, trouble }) => pvc?.storageClass && trouble) ? dependencies.storageClasses() : undefined,
    ]);
    return (object: ObjectSummary): boolean => {
      const { pod, pvc, job, trouble } = object;
      if (pod?.finished) return false;
      if (job) return job === 'failed' ? object.hook : job === 'unfinished' && !hasPod(object);
      if (pvc && classes?.ok && classes.value.get(pvc.storageClass ?? '')) return !!pvc.troubleIfWaiting;
      const isStranded = pod?.node && nodes?.ok && nodes.value.findingOn(pod.node);
      const isBetweenCrashes = pod?.ready && faultAt(index.reader.now(), pod);
      return !!trouble || !!isStranded || !!isBetweenCrashes;
    };
  }

  async #trace(object: ObjectSummary): Promise<BrokenObject> {
    const ownership = await this.context.index.trace(object);
    if (ownership.failure) this.#failures.set(object.namespace, ownership.failure);
    return { object, ...ownership };
  }
}
