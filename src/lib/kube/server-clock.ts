// A `Date` header is cut to the second, and was written at some moment of its request.
const RESOLUTION_MS = 1000;

/** The API server's time. Locks and ages are judged by it, so that a host whose clock is wrong judges the same. */
export class ServerClock {
  #aheadMs = 0;

  /** Moves only as far as a reply proves it wrong, so with a correct local clock it is exact. */
  observe(dateHeader: string | undefined, sentAt: number, receivedAt: number): void {
    const date = Date.parse(dateHeader ?? '');
    if (Number.isNaN(date)) return;
    this.#aheadMs = Math.min(Math.max(this.#aheadMs, date - receivedAt), date + RESOLUTION_MS - sentAt);
  }

  now(): number {
    return Date.now() + this.#aheadMs;
  }
}
