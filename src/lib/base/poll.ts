import { formatDuration } from './duration.ts';
import { Failure } from './errors.ts';
import { childController, sleep, startTimer } from './signals.ts';

export interface Polling {
  /** No deadline unless given. */
  timeoutMs?: number;
  intervalMs: number;
  signal: AbortSignal;
}

/** The reason with which a probe's signal aborts at the deadline. */
export class DeadlinePassed extends Failure {
  constructor(timeoutMs: number) {
    super(`no answer within ${formatDuration(timeoutMs)}`);
  }
}

/**
 * Calls `probe` until it returns a value, or returns undefined at the deadline. The probe's signal aborts then, which
 * cuts short its requests if it makes them through `cluster.until(signal)`. Any other error of a probe ends the wait.
 */
export async function poll<T>(
  { timeoutMs, intervalMs, signal }: Polling,
  probe: (signal: AbortSignal) => Promise<T | undefined>,
): Promise<T | undefined> {
  const deadline = childController(signal);
  const timer =
    timeoutMs === undefined ? undefined : startTimer(timeoutMs, () => deadline.abort(new DeadlinePassed(timeoutMs)));
  try {
    for (;;) {
      const started = performance.now();
      const round = childController(deadline.signal);
      const value = await probe(round.signal).finally(() => round.abort(new Failure('the probe has ended')));
      if (value !== undefined) return value;
      await sleep(Math.max(intervalMs - (performance.now() - started), intervalMs / 4), deadline.signal);
    }
  } catch (error) {
    signal.throwIfAborted();
    if (deadline.signal.aborted && error instanceof Failure) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
    deadline.abort(new Failure('the wait has ended'));
  }
}
