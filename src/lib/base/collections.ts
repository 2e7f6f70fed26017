type SortKey = string | number;

/** Order by code unit, never by locale, so that output is the same on every machine. */
export function compare(a: SortKey, b: SortKey): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortBy<T>(items: Iterable<T>, ...keys: readonly ((item: T) => SortKey)[]): T[] {
  return [...items].sort((a, b) => {
    for (const key of keys) {
      const order = compare(key(a), key(b));
      if (order) return order;
    }
    return 0;
  });
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function indexBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T> {
  return new Map(Array.from(items, (item) => [keyOf(item), item]));
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** `from` up to, but not including, `to`. */
export function range(from: number, to: number): number[] {
  return Array.from({ length: Math.max(to - from, 0) }, (_, index) => from + index);
}

/** Calls `make` on first use only. */
export function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

/** Calls `make` once for each argument, or for each `keyOf` of one. */
export function memoize<A, T>(make: (argument: A) => T, keyOf: (argument: A) => string = String): (argument: A) => T {
  const made = new Map<string, { value: T }>();
  return (argument) => {
    const key = keyOf(argument);
    const entry = made.get(key) ?? { value: make(argument) };
    made.set(key, entry);
    return entry.value;
  };
}
