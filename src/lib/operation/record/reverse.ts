// Takes one recorded write back, given its object as it is now.
import { isDeepStrictEqual } from 'node:util';
import { isList, isRecord, type JsonObject, recordAt, stringAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { patchBetween } from '../../kube/merge-patch.ts';
import { isDeleting, type Observed } from '../../kube/objects.ts';
import { finding } from '../../report/finding.ts';
import { update } from '../change.ts';
import { at, differences, type Edit, type Field, fieldName, type Path } from '../fields.ts';
import type { Decision } from '../plan.ts';
import { contains } from '../reply.ts';

/** @blocker changed-since What undo would take back has been changed since. */
export function changedSince(object: Parameters<typeof finding>[1], how: string): Decision {
  return { blockers: [finding('changed-since', object, how)] };
}

/** `root` with `value` at `path`, or with nothing there for undefined. */
function withValue(root: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = withValue(at(root, [step]), rest, value);
  if (typeof step === 'number') return isList(root) ? root.with(step, inner) : root;
  const entries = new Map(Object.entries(isRecord(root) ? root : {}));
  if (inner === undefined) entries.delete(step);
  else entries.set(step, inner);
  return Object.fromEntries(entries);
}

/** In a list that kept its length, each item was edited in place, and its other fields are not the operation's. */
function fieldsOf({ before, after }: Edit): Field[] {
  return differences(before, after, (from, to) => from !== undefined && from.length === to?.length);
}

/** The built-in kinds store no empty list or map. */
function holds(value: unknown, expected: unknown): boolean {
  const isDropped = value === undefined && (isList(expected) || isRecord(expected)) && contains(undefined, expected);
  return isDropped || isDeepStrictEqual(value, expected);
}

/** An item means what it did only while its list has as many as were written. */
function listsKeptTheirLength(current: Observed, after: JsonObject, path: Path): boolean {
  return path.every((step, index) => {
    const [now, written] = [current, after].map((root) => at(root, path.slice(0, index)));
    return typeof step === 'string' || (isList(now) && isList(written) && now.length === written.length);
  });
}

function withoutEmptyMaps(root: unknown, before: JsonObject, path: Path): unknown {
  const parent = path.slice(0, -1);
  const value = at(root, parent);
  const wasMade = parent.length > 0 && at(before, parent) === undefined;
  return wasMade && isRecord(value) && !Object.keys(value).length
    ? withoutEmptyMaps(withValue(root, parent, undefined), before, parent)
    : root;
}

/** Puts back the fields that an update changed, and no others. Each must hold what was written, or the old value. */
export function reverseUpdate(edit: Edit & { subresource?: 'status' }, current: Observed, reason: string): Decision {
  const written = fieldsOf(edit).filter(({ path, from }) => !isDeepStrictEqual(at(current, path), from));
  const edited = written.filter(
    ({ path, to }) => !holds(at(current, path), to) || !listsKeptTheirLength(current, edit.after, path),
  );
  if (edited.length)
    return changedSince(current, `${someOf(edited.map(({ path }) => fieldName(path)))} has been changed since`);
  if (written.length && isDeleting(current) && written.some(({ path }) => path[1] === 'finalizers')) {
    return changedSince(current, 'it is being deleted');
  }
  const restored = written.reduce<unknown>(
    (root, { path, from }) =>
      from === undefined
        ? withoutEmptyMaps(withValue(root, path, undefined), edit.before, path)
        : withValue(root, path, from),
    current,
  );
  return { changes: update(current, patchBetween(current, restored as JsonObject), reason, edit.subresource) };
}

const SET_BY_SERVER: readonly Path[] = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
].map((field) => ['metadata', field]);

/** A deleted object as it can be created again. Its address may be another Service's by now. */
export function withoutServerFields<T extends JsonObject>(object: T): T {
  const hasAddress =
    object.kind === 'Service' && recordAt(object, 'spec') && stringAt(object, 'spec', 'clusterIP') !== 'None';
  const paths = [
    ...SET_BY_SERVER,
    ...(hasAddress
      ? [
          ['spec', 'clusterIP'],
          ['spec', 'clusterIPs'],
        ]
      : []),
  ];
  return paths.reduce<unknown>((root, path) => withValue(root, path, undefined), object) as T;
}
