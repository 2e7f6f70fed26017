// Bounds the requests in flight. Not p-limit, whose linked queue keeps every reply in memory until a full collection.
import { onAbort } from '../base/signals.ts';

interface Waiter {
  signal: AbortSignal;
  admit: () => void;
}

export class RequestSlots {
  readonly #lists: Waiter[] = [];
  readonly #others: Waiter[] = [];

  constructor(private free: number) {}

  /** A list goes first, so that its next page does not wait behind thousands of single requests. */
  async take(isList: boolean, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.free > 0) this.free--;
    else {
      const queue = isList ? this.#lists : this.#others;
      await new Promise<void>((resolve, reject) => {
        const stopListening = onAbort(signal, () => reject(signal.reason as Error));
        queue.push({ signal, admit: () => (stopListening(), resolve()) });
      });
    }
  }

  giveBack(): void {
    for (let next; (next = this.#lists.shift() ?? this.#others.shift());) {
      if (!next.signal.aborted) return next.admit();
    }
    this.free++;
  }
}
