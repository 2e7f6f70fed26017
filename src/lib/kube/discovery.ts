// Which custom kinds the server has. "Not served" is only ever concluded from a complete answer.
import { Failure } from '../base/errors.ts';
import { isList, type JsonObject, listAt, stringAt } from '../base/json.ts';
import { BUILT_IN_KINDS, type Kind } from './kinds.ts';
import { groupKindOf, groupOf, type TypeMeta } from './objects.ts';
import type { Transport } from './transport.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
const BUILT_IN = new Map(BUILT_IN_KINDS.map((kind) => [groupKindOf(kind), kind]));

interface GroupVersion {
  apiVersion: string;
  /** Throws if the server cannot say. */
  kinds(signal: AbortSignal): Promise<Kind[]>;
}

/** A group's versions, the server's preferred one first. */
type Groups = Map<string, GroupVersion[]>;

function aggregatedVersion(group: string, entry: unknown): GroupVersion {
  const apiVersion = `${group}/${stringAt(entry, 'version') ?? ''}`;
  if (stringAt(entry, 'freshness') === 'Stale') {
    const error = new Failure(`cannot tell which kinds ${apiVersion} has: its API is unavailable`, {
      next: 'Look for it in `kubectl get apiservices`, then run the command again.',
    });
    return { apiVersion, kinds: () => Promise.reject(error) };
  }
  const kinds = listAt(entry, 'resources').map((resource) => ({
    apiVersion,
    kind: stringAt(resource, 'responseKind', 'kind') ?? '',
    plural: stringAt(resource, 'resource') ?? '',
  }));
  return { apiVersion, kinds: () => Promise.resolve(kinds) };
}

/** Shares one request among all callers, but never remembers a failure. */
function shared<T>(load: (signal: AbortSignal) => Promise<T>): (signal: AbortSignal) => Promise<T> {
  let pending: Promise<T> | undefined;
  return (signal) =>
    (pending ??= load(signal).catch((error: unknown) => {
      pending = undefined;
      throw error;
    }));
}

export class Discovery {
  #groups = shared((signal) => this.#loadGroups(signal));

  constructor(private readonly transport: Transport) {}

  forget(): void {
    this.#groups = shared((signal) => this.#loadGroups(signal));
  }

  /** The kind as it is served, in the version asked for if possible; undefined if it is not served. */
  async resolve(type: TypeMeta, signal: AbortSignal): Promise<Kind | undefined> {
    const builtIn = BUILT_IN.get(groupKindOf(type));
    if (builtIn) return builtIn;
    if (!groupOf(type)) throw new Error(`${type.kind} is missing from the built-in kinds`);
    const versions = (await this.#groups(signal)).get(groupOf(type)) ?? [];
    const isAsked = ({ apiVersion }: GroupVersion) => apiVersion === type.apiVersion;
    for (const version of [...versions.filter(isAsked), ...versions.filter((other) => !isAsked(other))]) {
      const found = (await version.kinds(signal)).find(({ kind }) => kind === type.kind);
      if (found) return found;
    }
    return undefined;
  }

  #get(path: string, signal: AbortSignal, accept?: string): Promise<JsonObject> {
    const purpose = { verb: 'discover', subject: `the kinds that are served (${path})` };
    return this.transport.json({ method: 'GET', path, accept, purpose, signal });
  }

  async #loadGroups(signal: AbortSignal): Promise<Groups> {
    const reply = await this.#get('/apis', signal, AGGREGATED);
    const groups: Groups = new Map();
    for (const item of reply.kind === 'APIGroupDiscoveryList' ? listAt(reply, 'items') : []) {
      const group = stringAt(item, 'metadata', 'name') ?? '';
      groups.set(
        group,
        listAt(item, 'versions').map((entry) => aggregatedVersion(group, entry)),
      );
    }
    for (const item of reply.kind === 'APIGroupList' ? listAt(reply, 'groups') : []) {
      groups.set(
        stringAt(item, 'name') ?? '',
        listAt(item, 'versions').map((entry) => this.#legacyVersion(stringAt(entry, 'groupVersion') ?? '')),
      );
    }
    // Every API server has this group, so an answer without it is not the whole list.
    if (!groups.has('apiextensions.k8s.io')) {
      throw new Failure('cannot discover the kinds that are served: the answer from /apis is incomplete');
    }
    return groups;
  }

  /** Before Kubernetes 1.30, and behind some proxies, each version is asked for its kinds. */
  #legacyVersion(apiVersion: string): GroupVersion {
    const kinds = shared(async (signal) => {
      const { resources } = await this.#get(`/apis/${apiVersion}`, signal);
      if (!isList(resources)) throw new Failure(`cannot discover the kinds of ${apiVersion}: the answer lists none`);
      return resources
        .map((entry) => ({ apiVersion, kind: stringAt(entry, 'kind') ?? '', plural: stringAt(entry, 'name') ?? '' }))
        .filter(({ plural }) => !plural.includes('/'));
    });
    return { apiVersion, kinds };
  }
}
