// JSON merge patches (RFC 7386): null removes a key, maps merge, and anything else replaces.
import { isDeepStrictEqual } from 'node:util';
import { isRecord, type JsonObject, valueAt } from '../base/json.ts';

export function applyPatch(target: unknown, patch: JsonObject): JsonObject {
  const result = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, isRecord(value) ? applyPatch(result.get(key), value) : value);
  }
  return Object.fromEntries(result);
}

/** An item of a list may have a field that is undefined, which JSON leaves out. */
function isSameOnceSent(current: unknown, wanted: unknown): boolean {
  return isDeepStrictEqual(current, Array.isArray(wanted) ? JSON.parse(JSON.stringify(wanted)) : wanted);
}

/** The part of `patch` that would change `target`; undefined if none would. */
export function effectivePatch(target: unknown, patch: JsonObject): JsonObject | undefined {
  const entries = Object.entries(patch).flatMap(([key, wanted]): [string, unknown][] => {
    const current = valueAt(target, key);
    if (wanted === undefined || (wanted === null && current === undefined)) return [];
    if (!isRecord(wanted)) return wanted !== null && isSameOnceSent(current, wanted) ? [] : [[key, wanted]];
    const inner = effectivePatch(current, wanted);
    if (inner) return [[key, inner]];
    // An empty map is a value to set, but a map of removals must not make its parent.
    return Object.keys(wanted).length === 0 && !isRecord(current) ? [[key, {}]] : [];
  });
  return entries.length ? Object.fromEntries(entries) : undefined;
}

/** The patch that turns `before` into exactly `after`. */
export function patchBetween(before: unknown, after: JsonObject): JsonObject {
  const removed = Object.keys(isRecord(before) ? before : {}).filter((key) => valueAt(after, key) === undefined);
  const changed = Object.entries(after).filter(
    ([key, value]) => value !== undefined && !isDeepStrictEqual(valueAt(before, key), value),
  );
  return Object.fromEntries([
    ...removed.map((key): [string, unknown] => [key, null]),
    ...changed.map(([key, value]): [string, unknown] => [
      key,
      isRecord(value) ? patchBetween(valueAt(before, key), value) : value,
    ]),
  ]);
}

export interface FieldChange {
  path: string[];
  /** Undefined where the field is added or removed. */
  before: unknown;
  after: unknown;
}

/** Each field that `patch` sets or removes, with the value that it had in `target`. */
export function fieldChanges(target: unknown, patch: JsonObject, path: readonly string[] = []): FieldChange[] {
  return Object.entries(patch).flatMap(([key, value]) => {
    const before = valueAt(target, key);
    if (value === undefined) return [];
    if (isRecord(value) && Object.keys(value).length) return fieldChanges(before, value, [...path, key]);
    return [{ path: [...path, key], before, after: value ?? undefined }];
  });
}
