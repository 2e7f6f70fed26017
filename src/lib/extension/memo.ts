/** Calls `make` once for each key. */
export function memoize<A, T>(keyOf: (argument: A) => string, make: (argument: A) => T): (argument: A) => T {
  const made = new Map<string, { value: T }>();
  return (argument) => {
    const key = keyOf(argument);
    const entry = made.get(key) ?? { value: make(argument) };
    made.set(key, entry);
    return entry.value;
  };
}
