// One run at a time on a cluster: a Lease that is renewed while the run lasts.
import os from 'node:os';
import { attempt, codeOf, Failure } from '../../base/errors.ts';
import { numberAt, stringAt } from '../../base/json.ts';
import { childController } from '../../base/signals.ts';
import { reconcile } from '../../operation/apply.ts';
import { BOOKKEEPING, create, remove, update } from '../../operation/change.ts';
import { describeFinding, type Finding, finding } from '../../report/finding.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { Lease } from '../../kube/kinds.ts';
import { idFor, type KubeObject, type Ref } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';

const DURATION_SECONDS = 30;
const RENEW_MS = 10_000;
const SELF = `${os.hostname()}/${process.pid}`;

const lockRef = (namespace: string): Ref => ({ namespace, name: 'kubectl-cozy-migrate' });
const holderOf = (lease: KubeObject | undefined) => stringAt(lease, 'spec', 'holderIdentity');
/** A Lease's times have exactly six decimals. */
const microTime = (ms: number) => new Date(ms).toISOString().replace('Z', '000Z');

function isGoneFromThisHost(holder: string): boolean {
  const [, host, pid] = /^(.*)\/([1-9]\d*)$/.exec(holder) ?? [];
  if (host !== os.hostname()) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

/** Null if the lock could be taken. This process's own name can be there from an earlier start of its container. */
export function rivalHolder(lease: KubeObject | undefined, now = Date.now()): string | null {
  const holder = holderOf(lease);
  if (!holder || holder === SELF || isGoneFromThisHost(holder)) return null;
  const renewed =
    stringAt(lease, 'spec', 'renewTime') ?? stringAt(lease, 'spec', 'acquireTime') ?? lease?.metadata.creationTimestamp;
  const duration = numberAt(lease, 'spec', 'leaseDurationSeconds') ?? DURATION_SECONDS;
  return Date.parse(renewed ?? '') + duration * 1000 < now ? null : holder;
}

export async function readLockHolder(reader: Reader, namespace: string): Promise<string | null> {
  return rivalHolder(await find(reader, Lease, lockRef(namespace)));
}

export function lockBlockers(namespace: string, holder: string | null): Finding[] {
  const message = `${holder ?? ''} is migrating this cluster; if that run is dead, its lock expires within ${DURATION_SECONDS}s`;
  return holder === null ? [] : [finding('lock', idFor(Lease, lockRef(namespace)), message)];
}

export class Lock {
  readonly #lost = childController();
  readonly #ref: Ref;
  #renewedAt = 0;
  #renewal: Promise<unknown> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
  ) {
    this.#ref = lockRef(namespace);
  }

  /** Gives a view of the cluster whose requests end as soon as the lock is lost. */
  async acquire(): Promise<Cluster> {
    this.#renewedAt = Date.now();
    const time = microTime(this.#renewedAt);
    const spec = { holderIdentity: SELF, leaseDurationSeconds: DURATION_SECONDS, acquireTime: time, renewTime: time };
    await reconcile(this.cluster, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      const [refusal] = lockBlockers(this.namespace, rivalHolder(lease));
      if (refusal) throw new Failure(describeFinding(refusal));
      const fresh = {
        apiVersion: Lease.apiVersion,
        kind: Lease.kind,
        metadata: { ...this.#ref, labels: BOOKKEEPING },
        spec,
      };
      return { changes: lease ? update(lease, { spec }, 'take the lock') : create(fresh, 'take the lock') };
    });
    this.#timer = setInterval(() => this.#tick(), RENEW_MS);
    return this.cluster.until(this.#lost.signal);
  }

  /** Throws unless the lock is still this run's. The wall clock decides, so a laptop that slept finds out too. */
  assertHeld(): void {
    this.#expireIfDue();
    this.#lost.signal.throwIfAborted();
  }

  /** As `assertHeld`, but asks the server too. */
  async confirmHeld(): Promise<void> {
    this.#noteHolder(await find(this.cluster.reader, Lease, this.#ref));
    this.assertHeld();
  }

  async release(cleanUp: Cluster): Promise<void> {
    clearInterval(this.#timer);
    await this.#renewal;
    await reconcile(cleanUp, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      return { changes: lease && holderOf(lease) === SELF ? remove(lease, 'give the lock back') : [] };
    });
  }

  #tick(): void {
    this.#expireIfDue();
    if (this.#lost.signal.aborted) return;
    // One failed renewal is no loss: the next may succeed before the lock expires. An interrupt ends the run by itself.
    this.#renewal ??= attempt(this.#renew())
      .catch((error: unknown) => this.#lost.abort(error))
      .finally(() => (this.#renewal = undefined));
  }

  async #renew(): Promise<void> {
    const now = Date.now();
    await reconcile(this.cluster, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      this.#noteHolder(lease);
      this.assertHeld();
      return { changes: lease && update(lease, { spec: { renewTime: microTime(now) } }, 'renew the lock') };
    });
    this.#renewedAt = now;
  }

  #noteHolder(lease: KubeObject | undefined): void {
    if (holderOf(lease) !== SELF) this.#lose(lease ? `${holderOf(lease) ?? 'nobody'} holds it now` : 'it was deleted');
  }

  #expireIfDue(): void {
    if (Date.now() - this.#renewedAt >= DURATION_SECONDS * 1000) this.#lose('it could not be renewed in time');
  }

  #lose(cause: string): void {
    this.#lost.abort(new Failure(`this run has lost its lock, ${idFor(Lease, this.#ref)}: ${cause}`));
  }
}
