// One run at a time on a cluster: a Lease that is renewed while the run lasts.
import { formatDuration } from '../base/duration.ts';
import { attempt, Failure } from '../base/errors.ts';
import { poll } from '../base/poll.ts';
import { childController } from '../base/signals.ts';
import type { Cluster } from '../kube/cluster.ts';
import { Lease } from '../kube/kinds.ts';
import { durationMsOf, holderOf, LEASE_SECONDS, renewedAt } from '../kube/lease.ts';
import { idFor, type KubeObject, type Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import { reconcile } from './apply.ts';
import { BOOKKEEPING, create, remove, update } from './change.ts';
import { holderAnnotations, isOurs, rivalHolder, SELF } from './lock-holder.ts';

const RENEW_MS = 10_000;
// The server's time is known only to the second.
const CLOCK_SLACK_MS = 2000;

export interface LockName extends Ref {
  /** What a holder is doing: `migrating this cluster`. */
  doing: string;
  /** For work during which the API server may be away: a lock that has lapsed holds writes up until it is taken again. */
  retake?: boolean;
}

/** A Lease's times have exactly six decimals. */
const microTime = (ms: number) => new Date(ms).toISOString().replace('Z', '000Z');

export class Lock {
  readonly #lost = childController();
  readonly #ref: Ref;
  /** A renewal time in the future that was watched standing still. */
  #outwaited: number | undefined;
  /** By this machine's wall clock, so that a laptop that slept finds out. */
  #renewedAt = 0;
  #renewal: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly name: LockName) {
    this.#ref = { namespace: name.namespace, name: name.name };
  }

  /** Aborts when the lock is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  async blockers(reader: Reader): Promise<Finding[]> {
    return this.#blockersFor(await find(reader, Lease, this.#ref), reader.now());
  }

  /** Whether a lock that a wrong clock has dated in the future has stood still for its duration, and so expired. */
  async outwaitFutureDate({ reader, signal }: Cluster, reporter: Reporter): Promise<boolean> {
    const lease = await find(reader, Lease, this.#ref);
    if (!lease || !rivalHolder(lease, reader.now()) || !(renewedAt(lease) > reader.now() + CLOCK_SLACK_MS))
      return false;
    const timeoutMs = durationMsOf(lease);
    reporter.note(
      `The lock of ${holderOf(lease) ?? ''} is dated in the future. Watching for ${formatDuration(timeoutMs)} whether it is renewed.`,
    );
    const moved = async () => {
      const now = await find(reader, Lease, this.#ref);
      return now && renewedAt(now) === renewedAt(lease) ? undefined : true;
    };
    if (await poll({ timeoutMs, intervalMs: 1000, signal }, moved)) return false;
    this.#outwaited = renewedAt(lease);
    return true;
  }

  async acquire(cluster: Cluster): Promise<void> {
    const ahead = cluster.withOwnQueue();
    await this.#take(ahead);
    this.#timer = setInterval(() => this.#tick(ahead), RENEW_MS);
  }

  /** Throws unless a write may be sent now. */
  async ensureHeld(cluster: Cluster): Promise<void> {
    if (this.#hasLapsed() && this.name.retake) await this.#renew(cluster);
    else if (this.#hasLapsed()) this.#lose('it could not be renewed in time');
    this.signal.throwIfAborted();
  }

  /** As `ensureHeld`, but asks the server too. */
  async confirmHeld(cluster: Cluster): Promise<void> {
    await this.ensureHeld(cluster);
    this.#requireOurs(await find(cluster.reader, Lease, this.#ref));
  }

  async release(cleanUp: Cluster): Promise<void> {
    clearInterval(this.#timer);
    await Promise.allSettled([this.#renewal]);
    await reconcile(cleanUp, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      return { changes: lease && isOurs(lease) ? remove(lease, 'give the lock back') : [] };
    });
  }

  #blockersFor(lease: KubeObject | undefined, now: number): Finding[] {
    const holder = rivalHolder(lease, now);
    if (!lease || holder === null || renewedAt(lease) === this.#outwaited) return [];
    const expiry = formatDuration(durationMsOf(lease));
    return [
      finding('lock', lease, `${holder} is ${this.name.doing}; if that run is dead, its lock expires within ${expiry}`),
    ];
  }

  async #take(cluster: Cluster): Promise<void> {
    const started = Date.now();
    await reconcile(cluster, async (reader, replyLost) => {
      const lease = await find(reader, Lease, this.#ref);
      if (replyLost && isOurs(lease)) return {};
      const blockers = this.#blockersFor(lease, reader.now());
      const time = microTime(reader.now());
      const spec = { holderIdentity: SELF, leaseDurationSeconds: LEASE_SECONDS, acquireTime: time, renewTime: time };
      const metadata = { ...this.#ref, labels: BOOKKEEPING, annotations: holderAnnotations() };
      const fresh = { apiVersion: Lease.apiVersion, kind: Lease.kind, metadata, spec };
      return { blockers, changes: lease ? update(lease, fresh, 'take the lock') : create(fresh, 'take the lock') };
    });
    this.#renewedAt = started;
  }

  #tick(cluster: Cluster): void {
    if (this.#hasLapsed() && !this.name.retake) this.#lose('it could not be renewed in time');
    if (this.signal.aborted) return;
    // One failed renewal is no loss: the next may succeed before the lock expires.
    attempt(this.#renew(cluster)).catch((error: unknown) => this.#lost.abort(error));
  }

  #renew(cluster: Cluster): Promise<void> {
    this.#renewal ??= this.#extend(cluster).finally(() => (this.#renewal = undefined));
    return this.#renewal;
  }

  async #extend(cluster: Cluster): Promise<void> {
    if (this.#hasLapsed() && !(await this.blockers(cluster.reader)).length) return this.#take(cluster);
    const started = Date.now();
    await reconcile(cluster, async (reader, replyLost) => {
      const lease = await find(reader, Lease, this.#ref);
      this.#requireOurs(lease);
      const spec = { renewTime: microTime(reader.now()) };
      return { changes: lease && !replyLost ? update(lease, { spec }, 'renew the lock') : [] };
    });
    this.#renewedAt = started;
  }

  #requireOurs(lease: KubeObject | undefined): void {
    if (!isOurs(lease)) this.#lose(lease ? `${holderOf(lease) ?? 'nobody'} holds it now` : 'it was deleted');
    this.signal.throwIfAborted();
  }

  #hasLapsed(): boolean {
    return Date.now() - this.#renewedAt >= LEASE_SECONDS * 1000;
  }

  #lose(cause: string): void {
    this.#lost.abort(new Failure(`this run has lost its lock, ${idFor(Lease, this.#ref)}: ${cause}`));
  }
}
