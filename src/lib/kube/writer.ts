import { guardedPatch } from './merge-patch.ts';
import { Failure } from '../base/errors.ts';
import { type JsonObject, stringAt } from '../base/json.ts';
import type { Purpose } from './api-error.ts';
import type { Discovery } from './discovery.ts';
import { evict, type EvictionAnswer } from './eviction.ts';
import type { Kind } from './kinds.ts';
import { idOf, type KubeObject, type Observed } from './objects.ts';
import { observe, pathOf, purposeOf } from './resource.ts';
import type { Transport } from './transport.ts';

/** Guarded writes: a patch or delete holds only if the object is still the very one that was observed. */
export class Writer {
  constructor(
    private readonly transport: Transport,
    private readonly discovery: Discovery,
    private readonly signal: AbortSignal,
    private readonly options: { dryRun?: ['All'] } = {},
  ) {}

  /** A writer whose writes the server checks and admits, but does not store. */
  dryRun(): Writer {
    return new Writer(this.transport, this.discovery, this.signal, { dryRun: ['All'] });
  }

  async create(object: KubeObject): Promise<Observed> {
    const kind = await this.#served(object);
    const purpose = purposeOf('create', kind, object.metadata);
    const path = pathOf(kind, { namespace: object.metadata.namespace });
    return this.#store(kind, 'POST', path, object, purpose);
  }

  /** A JSON merge patch. */
  async patch(object: Observed, patch: JsonObject, subresource?: 'status'): Promise<Observed> {
    const kind = await this.#served(object);
    const body = guardedPatch(object, patch);
    const purpose = purposeOf('patch', kind, object.metadata, subresource);
    const path = pathOf(kind, object.metadata, subresource);
    return this.#store(kind, 'PATCH', path, body, purpose);
  }

  /** Dependants go in the background. Every option is in the body: beside one, the server ignores the query. */
  async delete(object: Observed): Promise<void> {
    const kind = await this.#served(object);
    const { uid, resourceVersion } = object.metadata;
    const purpose = purposeOf('delete', kind, object.metadata);
    const reply = await this.transport.json({
      method: 'DELETE',
      path: pathOf(kind, object.metadata),
      body: {
        apiVersion: 'v1',
        kind: 'DeleteOptions',
        propagationPolicy: 'Background',
        preconditions: { uid, resourceVersion },
        ...this.options,
      },
      purpose,
      signal: this.signal,
    });
    // The server answers with a Status or with the object. Any other 200 is someone else's.
    if (reply.kind !== 'Status' || reply.status !== 'Success') observe(kind, reply, purpose);
  }

  evict(pod: Observed, options: { dryRun?: boolean } = {}): Promise<EvictionAnswer> {
    return evict(this.transport, pod, { ...options, signal: this.signal });
  }

  /** Whom the server takes this client for. Nothing is stored, but it is a POST, so a dry run does not ask. */
  async userName(): Promise<string | undefined> {
    const reply = await this.transport.json({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
      purpose: { verb: 'create', subject: 'a SelfSubjectReview' },
      signal: this.signal,
    });
    return stringAt(reply, 'status', 'userInfo', 'username');
  }

  async #store(kind: Kind, method: 'POST' | 'PATCH', path: string, body: unknown, purpose: Purpose): Promise<Observed> {
    const query = { fieldManager: 'kubectl-cozy', fieldValidation: 'Strict', dryRun: this.options.dryRun };
    return observe(
      kind,
      await this.transport.json({ method, path, query, body, purpose, signal: this.signal }),
      purpose,
    );
  }

  async #served(object: KubeObject): Promise<Kind> {
    const kind = await this.discovery.resolve(object, this.signal);
    if (kind?.apiVersion === object.apiVersion) return kind;
    throw new Failure(`cannot write ${idOf(object)}: the server does not serve ${object.kind} in ${object.apiVersion}`);
  }
}
