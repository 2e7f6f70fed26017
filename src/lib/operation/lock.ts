// One run at a time on a cluster: a Lease that is renewed while the run lasts.
import { formatDuration } from '../base/duration.ts';
import { attempt, Failure } from '../base/errors.ts';
import { numberAt, parseJson, stringAt } from '../base/json.ts';
import { poll } from '../base/poll.ts';
import { familyOf, isAlive, localPid, processSpace, SELF } from '../base/processes.ts';
import { childController } from '../base/signals.ts';
import type { Cluster } from '../kube/cluster.ts';
import { Lease } from '../kube/kinds.ts';
import { durationMsOf, holderOf, isHeld, LEASE_SECONDS, renewedAt } from '../kube/lease.ts';
import { annotationOf, idFor, type KubeObject, type Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { Reporter } from '../report/reporter.ts';
import { reconcile } from './apply.ts';
import { BOOKKEEPING, create, remove, update } from './change.ts';

const RENEW_MS = 10_000;
// A run that has missed a renewal may have been asleep, and asks the server before its next write.
const TRUSTED_MS = 1.5 * RENEW_MS;
// The server's time is known only to the second.
const CLOCK_SLACK_MS = 2000;
const CHILD_PATIENCE_MS = 10_000;
/** `<holder> <boot ID> <PID namespace>`. */
export const PROCESS_SPACE = 'kubectl-cozy/process-space';
/** A `Child`, as JSON. */
const CHILD = 'kubectl-cozy/child';

export interface LockName extends Ref {
  /** What a holder is doing: `migrating this cluster`. */
  doing: string;
}

/** A program that a run has started. On that host the lock is held for as long as it lives, even if the run is killed. */
export interface Child {
  name: string;
  pid: number;
  start: string | undefined;
}

function holderPid(lease: KubeObject | undefined): number | undefined {
  const space = lease && annotationOf(lease, PROCESS_SPACE)?.replace(/^\S+ /, '');
  return localPid(holderOf(lease) ?? '', space);
}

const isOurs = (lease: KubeObject | undefined) => holderPid(lease) === process.pid;

/** Null if no other run has the lock. */
export function rivalHolder(lease: KubeObject | undefined, now: number): string | null {
  const pid = holderPid(lease);
  const isFree = !isHeld(lease, now) || pid === process.pid || (pid !== undefined && !isAlive(pid));
  return isFree ? null : (holderOf(lease) ?? null);
}

export async function readLockHolder(reader: Reader, ref: Ref): Promise<string | null> {
  return rivalHolder(await find(reader, Lease, ref), reader.now());
}

/** @blocker lock Another run has the lock. */
function survivingChild(lease: KubeObject): Finding[] {
  const child = parseJson(annotationOf(lease, CHILD) ?? '');
  const pid = numberAt(child, 'pid');
  const alive = pid && holderPid(lease) !== undefined ? familyOf(pid, stringAt(child, 'start')) : [];
  const message = `${stringAt(child, 'name') ?? 'a program'}, which an earlier run started, still runs on this host (process ${alive.join(', ')}); wait for it, or end it`;
  return alive.length ? [finding('lock', lease, message)] : [];
}

/** Why the lock cannot be taken. */
export function lockBlockers({ doing }: LockName, lease: KubeObject | undefined, now: number): Finding[] {
  if (!lease) return [];
  const holder = rivalHolder(lease, now);
  if (holder === null) return isOurs(lease) ? [] : survivingChild(lease);
  const expiry = formatDuration(durationMsOf(lease));
  return [finding('lock', lease, `${holder} is ${doing}; if that run is dead, its lock expires within ${expiry}`)];
}

/** A Lease's times have exactly six decimals. */
const microTime = (ms: number) => new Date(ms).toISOString().replace('Z', '000Z');

/**
 * The API server may be away for longer than the Lease lasts, so a lock that has lapsed is taken again. But only while
 * the Lease still names this run: if it is gone or another's, someone else may have gone on with the work.
 */
export class Lock {
  readonly #lost = childController();
  readonly #ref: Ref;
  readonly #guards: ((reader: Reader) => Promise<void>)[] = [];
  /** A renewal time in the future that was watched standing still. */
  #outwaited: number | undefined;
  /** By this machine's wall clock, so that a laptop that slept finds out. */
  #renewedAt = 0;
  #hasLapsed = false;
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

  /** The program of a killed run often ends within moments, and a plan is only good if it is made after that. */
  async outwaitChild({ reader, signal }: Cluster, reporter: Reporter): Promise<void> {
    const lease = await find(reader, Lease, this.#ref);
    if (!lease || rivalHolder(lease, reader.now())) return;
    await poll({ timeoutMs: CHILD_PATIENCE_MS, intervalMs: 200, signal }, () => {
      const [survivor] = survivingChild(lease);
      if (survivor) reporter.progress(`Waiting: ${survivor.message}`);
      return Promise.resolve(survivor ? undefined : true);
    });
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
    const started = Date.now();
    await reconcile(ahead, async (reader, replyLost) => {
      const lease = await find(reader, Lease, this.#ref);
      if (replyLost && isOurs(lease)) return {};
      const blockers = this.#blockersFor(lease, reader.now());
      const time = microTime(reader.now());
      const spec = { holderIdentity: SELF, leaseDurationSeconds: LEASE_SECONDS, acquireTime: time, renewTime: time };
      const annotations = { [PROCESS_SPACE]: `${SELF} ${processSpace()}`, [CHILD]: '{}' };
      const metadata = { ...this.#ref, labels: BOOKKEEPING, annotations };
      const fresh = { apiVersion: Lease.apiVersion, kind: Lease.kind, metadata, spec };
      return { blockers, changes: lease ? update(lease, fresh, 'take the lock') : create(fresh, 'take the lock') };
    });
    this.#renewedAt = started;
    // One failed renewal is no loss: the next may succeed.
    const tick = () => void attempt(this.#renew(ahead)).catch((error: unknown) => this.#lost.abort(error));
    this.#timer = setInterval(tick, RENEW_MS);
  }

  /** `check` must pass before the first write after each lapse. */
  guard(check: (reader: Reader) => Promise<void>): void {
    this.#guards.push(check);
  }

  /** Throws unless a write may be sent now. */
  async ensureHeld(cluster: Cluster): Promise<void> {
    if (Date.now() - this.#renewedAt >= TRUSTED_MS) await this.#renew(cluster);
    this.signal.throwIfAborted();
    if (!this.#hasLapsed) return;
    for (const check of this.#guards) await check(cluster.reader);
    this.#hasLapsed = false;
  }

  /** As `ensureHeld`, but asks the server too. */
  async confirmHeld(cluster: Cluster): Promise<void> {
    await this.ensureHeld(cluster);
    this.#requireOurs(await find(cluster.reader, Lease, this.#ref));
  }

  async noteChild(cluster: Cluster, child: Child): Promise<void> {
    await reconcile(cluster, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      this.#requireOurs(lease);
      const metadata = { annotations: { [CHILD]: JSON.stringify(child) } };
      return { changes: lease ? update(lease, { metadata }, 'note a program') : [] };
    });
  }

  /** With a child that outlives the run the Lease stays, since nothing else tells the next run of it. */
  async release(cleanUp: Cluster): Promise<void> {
    clearInterval(this.#timer);
    await Promise.allSettled([this.#renewal]);
    await reconcile(cleanUp, async (reader) => {
      const lease = await find(reader, Lease, this.#ref);
      const isFree = lease && isOurs(lease) && !survivingChild(lease).length;
      return { changes: isFree ? remove(lease, 'give the lock back') : [] };
    });
  }

  #blockersFor(lease: KubeObject | undefined, now: number): Finding[] {
    return lease && renewedAt(lease) === this.#outwaited ? [] : lockBlockers(this.name, lease, now);
  }

  #renew(cluster: Cluster): Promise<void> {
    this.#renewal ??= this.#extend(cluster).finally(() => (this.#renewal = undefined));
    return this.#renewal;
  }

  async #extend(cluster: Cluster): Promise<void> {
    this.signal.throwIfAborted();
    const started = Date.now();
    await reconcile(cluster, async (reader, replyLost) => {
      const lease = await find(reader, Lease, this.#ref);
      this.#requireOurs(lease);
      const spec = { renewTime: microTime(reader.now()) };
      return { changes: lease && !replyLost ? update(lease, { spec }, 'renew the lock') : [] };
    });
    this.#hasLapsed ||= Date.now() - this.#renewedAt >= LEASE_SECONDS * 1000;
    this.#renewedAt = started;
  }

  #requireOurs(lease: KubeObject | undefined): void {
    if (!isOurs(lease)) {
      const cause = lease ? `${holderOf(lease) ?? 'nobody'} holds it now` : 'it was deleted';
      const next = 'Someone else may have gone on with the work. Run the command again to see what is left.';
      this.#lost.abort(new Failure(`this run has lost its lock, ${idFor(Lease, this.#ref)}: ${cause}`, { next }));
    }
    this.signal.throwIfAborted();
  }
}
