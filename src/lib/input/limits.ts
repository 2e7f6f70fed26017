// What no input file may exceed.
import { getHeapStatistics } from 'node:v8';

export const MAX_DEPTH = 64;
export const TOO_DEEP = `it is nested deeper than ${MAX_DEPTH} levels`;

// The young generation counts towards the heap's limit, and the command needs some room too.
const RESERVED_BYTES = 80 * 2 ** 20;

/** How much a file may take once parsed. Running out of heap is a crash that nothing can catch, so readers estimate. */
export function memoryForParsing(): number {
  const { heap_size_limit: limit, used_heap_size: used } = getHeapStatistics();
  return Math.max(limit - used - RESERVED_BYTES, 8 * 2 ** 20);
}
