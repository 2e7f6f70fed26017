import { stripVTControlCharacters } from 'node:util';
import { isList, stringAt } from '../base/json.ts';
import { ApiError } from './api-error.ts';
import { builtInKind, type Discovery } from './discovery.ts';
import { Exec, type ExecOutput, type FixedCommand } from './exec.ts';
import { BUILT_IN_KINDS, type Kind, Pod, type Resource, type ServedKind } from './kinds.ts';
import { groupOf, type Observed, type Ref, type TypeMeta } from './objects.ts';
import type { ListOptions, Lookup, Reader } from './reader.ts';
import { observe, pathOf, purposeOf } from './resource.ts';
import type { QueryParameters, Transport } from './transport.ts';
import { type WatchEnd, type WatchRequest, watchStream } from './watch-stream.ts';

const PAGE_SIZE = 500;
const LIST_RESTARTS = 3;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const WATCH_SECONDS = 600;

export interface Listing<T> {
  kind: Kind;
  items: T[];
  /** From where a watch goes on. */
  resourceVersion: string;
}

function selector(wanted: Readonly<Record<string, string | true>> = {}): string | undefined {
  const terms = Object.entries(wanted).map(([key, value]) => (value === true ? key : `${key}=${value}`));
  return terms.join(',') || undefined;
}

/** The Reader of the real cluster. Its requests end when `signal` aborts. */
export class LiveReader implements Reader {
  constructor(
    private readonly transport: Transport,
    private readonly discovery: Discovery,
    private readonly signal: AbortSignal,
  ) {}

  async serves(type: TypeMeta): Promise<boolean> {
    return (await this.discovery.resolve(type, this.signal)) !== undefined;
  }

  served(type: TypeMeta | Resource): Promise<ServedKind | undefined> {
    return this.discovery.resolve(type, this.signal);
  }

  kindsNamed(kind: string): Promise<ServedKind[]> {
    return this.discovery.named(kind, this.signal);
  }

  async lookup(type: TypeMeta, ref: Ref): Promise<Lookup> {
    const kind = await this.discovery.resolve(type, this.signal);
    if (!kind) return { state: 'not-served' };
    const purpose = purposeOf('get', kind, ref);
    try {
      const reply = await this.transport.json({ method: 'GET', path: pathOf(kind, ref), purpose, signal: this.signal });
      return { state: 'found', object: observe(kind, reply, purpose) };
    } catch (error) {
      if (error instanceof ApiError && error.saysAbsent(ref.name)) return { state: 'absent' };
      throw error;
    }
  }

  async collect<T>(type: TypeMeta, options: ListOptions, pick: (object: Observed) => T | undefined): Promise<T[]> {
    return (await this.list(type, options, pick))?.items ?? [];
  }

  /** Undefined if the kind is not served. */
  async list<T>(
    type: TypeMeta,
    options: ListOptions,
    pick: (object: Observed) => T | undefined,
  ): Promise<Listing<T> | undefined> {
    const kind = await this.discovery.resolve(type, this.signal);
    if (!kind) return undefined;
    for (let restarts = 0; ; restarts++) {
      try {
        return await this.#collectPages(kind, options, pick);
      } catch (error) {
        const tokenExpired = error instanceof ApiError && error.status === 410;
        if (!tokenExpired || restarts === LIST_RESTARTS) throw error;
      }
    }
  }

  /** It ends with its own signal, and so may outlive this reader. */
  watch(
    kind: Kind,
    { namespace, labels, fields, metadataOnly }: ListOptions,
    resourceVersion: string,
    listener: Pick<WatchRequest, 'signal' | 'onOpen' | 'onLine'>,
  ): Promise<WatchEnd> {
    const selection = { labelSelector: selector(labels), fieldSelector: selector(fields) };
    return watchStream(this.transport, {
      path: pathOf(kind, { namespace }),
      query: {
        watch: 'true',
        ...selection,
        resourceVersion,
        allowWatchBookmarks: 'true',
        timeoutSeconds: WATCH_SECONDS,
      },
      accept: metadataOnly ? METADATA_ONLY.replace('MetadataList', 'Metadata') : 'application/json',
      ...listener,
    });
  }

  now(): number {
    return this.transport.clock.now();
  }

  inspect(pod: Required<Ref>, { command }: FixedCommand): Promise<ExecOutput> {
    return new Exec(this.transport, this.signal).run(pod, command);
  }

  rediscover(): void {
    this.discovery.forget();
  }

  servedKinds(): Promise<Record<string, ServedKind[] | null>> {
    return this.discovery.kindsByGroup(this.signal);
  }

  /** Every kind of the groups that can say which they have. */
  async catalog(): Promise<ServedKind[]> {
    const core = BUILT_IN_KINDS.filter((kind) => !groupOf(kind)).flatMap((kind) => builtInKind(kind) ?? []);
    return [...core, ...Object.values(await this.servedKinds()).flatMap((kinds) => kinds ?? [])];
  }

  async serverVersion(): Promise<string> {
    const purpose = { verb: 'get', subject: "the API server's version" };
    const reply = await this.transport.json({ method: 'GET', path: '/version', purpose, signal: this.signal });
    const version = stringAt(reply, 'gitVersion');
    if (!version) throw new ApiError(purpose, { cause: 'the reply has no gitVersion' });
    return version;
  }

  /** Without its colours, whose codes would be shown as text. */
  async podLog(pod: Ref, query: QueryParameters): Promise<string> {
    const purpose = { ...purposeOf('get', Pod, pod, 'log'), subject: `the log of Pod ${pod.name}` };
    const path = pathOf(Pod, pod, 'log');
    const text = await this.transport.text({ method: 'GET', path, query, accept: '*/*', purpose, signal: this.signal });
    return stripVTControlCharacters(text);
  }

  async #collectPages<T>(
    kind: Kind,
    options: ListOptions,
    pick: (object: Observed) => T | undefined,
  ): Promise<Listing<T>> {
    const { namespace, labels, fields, metadataOnly, managedFields, pageSize: limit = PAGE_SIZE } = options;
    const purpose = purposeOf('list', kind, { namespace });
    const picked: T[] = [];
    // A function of its own: in the loop's body, a whole page would stay in memory until the next had arrived.
    const readPage = async (token: string | undefined) => {
      const page = await this.transport.json({
        method: 'GET',
        path: pathOf(kind, { namespace }),
        query: { labelSelector: selector(labels), fieldSelector: selector(fields), limit, continue: token },
        accept: metadataOnly ? METADATA_ONLY : undefined,
        uncompressed: options.uncompressed,
        purpose,
        signal: this.signal,
      });
      // An empty list of metadata has `items: null`.
      const items: unknown = page.items === null ? [] : page.items;
      if (!isList(items) || !stringAt(page, 'kind')?.endsWith('List')) {
        throw new ApiError(purpose, { cause: 'the reply is not a list' });
      }
      for (const item of items) {
        const value = pick(observe(kind, item, purpose, managedFields));
        if (value !== undefined) picked.push(value);
      }
      const resourceVersion = stringAt(page, 'metadata', 'resourceVersion') ?? '';
      return { resourceVersion, next: stringAt(page, 'metadata', 'continue') };
    };
    const { resourceVersion, next } = await readPage(undefined);
    for (let token = next; token;) token = (await readPage(token)).next;
    return { kind, items: picked, resourceVersion };
  }
}
