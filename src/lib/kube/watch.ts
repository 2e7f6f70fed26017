// Waits that cost requests only for what changes. A watch is a cache behind the Reader: rules do not know of it.
import { compare } from '../base/collections.ts';
import { parseJson, stringAt, valueAt } from '../base/json.ts';
import { poll } from '../base/poll.ts';
import { childController } from '../base/signals.ts';
import type { ReadableCluster } from './cluster.ts';
import { type Listing, LiveReader } from './live-reader.ts';
import { groupKindOf, type Observed, placeOf, type TypeMeta } from './objects.ts';
import { LayeredReader, type ListOptions, type Reader } from './reader.ts';
import { observe, purposeOf } from './resource.ts';

/** Each takes a connection of its own. Further lists are simply made again. */
const MOST_WATCHES = 32;
const REDISCOVER_MS = 15_000;
/** A watch that the server ends sooner is not taken up again, or it might spin. */
const SHORTEST_WATCH_MS = 1000;

// Some proxies hold a reply's head back until its first event, so a quiet watch looks like one that hangs. It is
// believed for this long, and then for twice as long after each list.
const FIRST_PATIENCE_MS = 5000;
const LONGEST_PATIENCE_MS = 80_000;

/** One list, kept up to date. */
class WatchedList {
  state: 'listed' | 'opening' | 'live' | 'forbidden' | 'broken' = 'listed';
  readonly #objects: Map<string, Observed>;
  readonly #stop = childController();
  #resourceVersion: string;
  #opened = 0;

  constructor(
    private readonly listing: Omit<Listing<Observed>, 'items'>,
    private readonly options: ListOptions,
    items: readonly Observed[],
    readonly patienceMs: number,
  ) {
    this.#objects = new Map(items.map((object) => [placeOf(object.metadata), object]));
    this.#resourceVersion = listing.resourceVersion;
  }

  /** Otherwise it might have missed a change. */
  get isCurrent(): boolean {
    return this.state === 'live' || (this.state === 'opening' && performance.now() - this.#opened < this.patienceMs);
  }

  /** In the server's order. */
  objects(): Observed[] {
    return [...this.#objects].sort(([a], [b]) => compare(a, b)).map(([, object]) => object);
  }

  async follow(reader: LiveReader): Promise<void> {
    for (;;) {
      this.state = 'opening';
      this.#opened = performance.now();
      const end = await reader.watch(this.listing.kind, this.options, this.#resourceVersion, {
        signal: this.#stop.signal,
        onOpen: () => (this.state = 'live'),
        onLine: (line) => this.#apply(parseJson(line)),
      });
      if (end === 'ended' && performance.now() - this.#opened > SHORTEST_WATCH_MS) continue;
      this.state = end === 'forbidden' ? end : 'broken';
      return;
    }
  }

  stop(): void {
    this.#stop.abort();
  }

  /** An `ERROR` event, such as "too old", ends it. */
  #apply(event: unknown): boolean {
    const [type, sent] = [stringAt(event, 'type'), valueAt(event, 'object')];
    const resourceVersion = stringAt(sent, 'metadata', 'resourceVersion');
    if (!resourceVersion || !['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'].includes(type ?? '')) return false;
    this.#resourceVersion = resourceVersion;
    if (type === 'BOOKMARK') return true;
    const { kind } = this.listing;
    const object = observe(kind, sent, purposeOf('watch', kind, {}), this.options.managedFields);
    if (type === 'DELETED') this.#objects.delete(placeOf(object.metadata));
    else this.#objects.set(placeOf(object.metadata), object);
    return true;
  }
}

/** The lists of one wait, by kind and selection. */
class WatchedLists {
  readonly #lists = new Map<string, WatchedList>();
  readonly #forbidden = new Set<string>();
  /** By the present reading. */
  readonly #asked = new Set<string>();
  /** Whether a watch has answered the present reading. */
  usedWatch = false;

  get hasBroken(): boolean {
    return [...this.#lists.values()].some(({ state }) => state === 'broken');
  }

  async collect<T>(reader: LiveReader, kind: TypeMeta, options: ListOptions, pick: (one: Observed) => T | undefined) {
    const key = `${groupKindOf(kind)} ${JSON.stringify(options)}`;
    if (this.#lists.get(key)?.state === 'forbidden') this.#forbidden.add(key);
    const hasRoom = this.#asked.has(key) || this.#asked.size < MOST_WATCHES;
    if (this.#forbidden.has(key) || !hasRoom) return reader.collect(kind, options, pick);
    this.#asked.add(key);
    const objects = await this.#objects(reader, key, kind, options);
    return objects.map((object) => pick(object)).filter((value) => value !== undefined);
  }

  /** Between readings: watches what the last one listed, and forgets what it no longer asked for. */
  follow(reader: LiveReader): void {
    for (const [key, list] of this.#lists) {
      if (!this.#asked.has(key)) this.#drop(key);
      else if (list.state === 'listed') void list.follow(reader);
    }
    this.#asked.clear();
    this.usedWatch = false;
  }

  forget(): void {
    for (const key of this.#lists.keys()) this.#drop(key);
    this.usedWatch = false;
  }

  async #objects(reader: LiveReader, key: string, kind: TypeMeta, options: ListOptions): Promise<readonly Observed[]> {
    const known = this.#lists.get(key);
    if (known?.isCurrent) {
      this.usedWatch = true;
      return known.objects();
    }
    this.#drop(key);
    const listing = await reader.list(kind, options, (object) => object);
    if (!listing) return [];
    const { items, ...where } = listing;
    const patienceMs =
      known?.state === 'opening' ? Math.min(2 * known.patienceMs, LONGEST_PATIENCE_MS) : FIRST_PATIENCE_MS;
    if (where.resourceVersion && !this.#lists.has(key)) {
      this.#lists.set(key, new WatchedList(where, options, items, patienceMs));
    }
    return items;
  }

  #drop(key: string): void {
    this.#lists.get(key)?.stop();
    this.#lists.delete(key);
  }
}

class WatchingReader extends LayeredReader {
  constructor(
    private readonly live: LiveReader,
    private readonly lists: WatchedLists,
  ) {
    super(live);
  }

  override collect<T>(kind: TypeMeta, options: ListOptions, pick: (object: Observed) => T | undefined): Promise<T[]> {
    return this.lists.collect(this.live, kind, options, pick);
  }
}

/**
 * As `poll`, but the probe's reader answers a list from memory once it has made it, and holds it whole for that. A
 * list is made again while its watch is broken or forbidden; single objects are always fetched. Watches lag behind
 * each other, so a value that came from them counts only if the probe gives one again on fresh lists.
 */
export async function watchUntil<T>(
  cluster: ReadableCluster,
  timing: { timeoutMs?: number; intervalMs: number },
  probe: (reader: Reader, signal: AbortSignal) => Promise<T | undefined>,
): Promise<T | undefined> {
  const lists = new WatchedLists();
  let discovered = performance.now();
  const rediscover = () => {
    cluster.reader.rediscover();
    discovered = performance.now();
  };
  try {
    return await poll({ ...timing, signal: cluster.signal }, async (signal) => {
      const { reader } = cluster.until(signal);
      if (!(reader instanceof LiveReader)) return probe(reader, signal);
      // An upgrade brings kinds and takes versions away.
      if (lists.hasBroken || performance.now() - discovered > REDISCOVER_MS) rediscover();
      const watching = new WatchingReader(reader, lists);
      let value = await probe(watching, signal);
      if (value !== undefined && lists.usedWatch) {
        lists.forget();
        rediscover();
        value = await probe(watching, signal);
      }
      if (value === undefined && !signal.aborted) lists.follow(reader);
      return value;
    });
  } finally {
    lists.forget();
  }
}
