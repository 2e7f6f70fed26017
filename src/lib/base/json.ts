// Typed access to JSON of unknown shape. Only own keys count: a tenant may well name something `constructor`.

export type JsonObject = Readonly<Record<string, unknown>>;

export function isRecord(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

export function valueAt(root: unknown, ...path: readonly string[]): unknown {
  let value = root;
  for (const key of path) {
    if (!isRecord(value) || !Object.hasOwn(value, key)) return undefined;
    value = value[key];
  }
  return value;
}

export function stringAt(root: unknown, ...path: readonly string[]): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: unknown, ...path: readonly string[]): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function recordAt(root: unknown, ...path: readonly string[]): JsonObject | undefined {
  const value = valueAt(root, ...path);
  return isRecord(value) ? value : undefined;
}

/** Kubernetes leaves empty lists out, so a list that is not there has no items. */
export function listAt(root: unknown, ...path: readonly string[]): readonly unknown[] {
  const value = valueAt(root, ...path);
  return isList(value) ? value : [];
}

export function stringsAt(root: unknown, ...path: readonly string[]): string[] {
  return listAt(root, ...path).filter((item) => typeof item === 'string');
}

/** The parsed value, or undefined (which no JSON text gives) if `text` is not JSON. The parser's error quotes its input. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
