// Whether the server kept a write. An admission webhook can undo any part of it, and the reply is a success all the same.
import { isDeepStrictEqual } from 'node:util';
import { isList, isRecord, valueAt } from '../base/json.ts';
import { compareQuantities, parseQuantity } from '../base/quantity.ts';
import { isDeleting, type Observed } from '../kube/objects.ts';
import { type Change, uidOf } from './change.ts';
import { at, contentOf, differences, type Edit, editOf, type Path } from './fields.ts';

/** The built-in kinds store none of these. */
function isEmpty(value: unknown): boolean {
  return isRecord(value) ? Object.values(value).every(isEmpty) : isList(value) ? !value.length : !value;
}

/** Whether `stored` has all of `wanted`, allowing for the server's defaults and its way of writing quantities. */
export function contains(stored: unknown, wanted: unknown): boolean {
  if (wanted === undefined || wanted === null) return true;
  if (stored === undefined) return isEmpty(wanted);
  if (isRecord(wanted))
    return isRecord(stored) && Object.entries(wanted).every(([key, part]) => contains(valueAt(stored, key), part));
  if (isList(wanted)) return isList(stored) && wanted.every((item) => stored.some((other) => contains(other, item)));
  if (stored === wanted) return true;
  const [a, b] = [stored, wanted].map(parseQuantity);
  return a !== undefined && b !== undefined && compareQuantities(a, b) === 0;
}

function isUndone(from: unknown, to: unknown, stored: unknown): boolean {
  if (isDeepStrictEqual(stored, to)) return false;
  // Any other value in place of a removed one is the server's default.
  if (to === undefined || to === null) return stored !== undefined && contains(stored, from);
  if (!contains(stored, to)) return true;
  if (!isList(from) || !isList(to) || !isList(stored)) return false;
  const removed = from.filter((item) => !to.some((kept) => contains(item, kept)));
  return removed.some((item) => stored.some((other) => isDeepStrictEqual(other, item)));
}

/** The fields of an edit that `stored` does not show. */
export function undoneFields({ before, after }: Edit, stored: Observed): Path[] {
  return differences(before, after, () => false)
    .filter(({ path, from, to }) => isUndone(from, to, at(stored, path)))
    .map(({ path }) => path);
}

/** Whether `stored` has exactly what an edit wrote, so that no rule need be asked again. */
export function isExactly({ before, after }: Edit, stored: Observed): boolean {
  return differences(before, after, () => false).every(({ path, to }) => {
    const value = at(stored, path);
    return value === undefined ? isEmpty(to) : contains(value, to) && contains(to, value) && to !== undefined;
  });
}

/** Whether the cluster shows a change as made: the answer to a write whose reply was lost. */
export function showsMade(change: Change, current: Observed | undefined): boolean {
  if (change.action === 'create')
    return contains(current, { ...contentOf(change.object), status: undefined }) && current !== undefined;
  const isSame = current !== undefined && current.metadata.uid === (uidOf(change) ?? current.metadata.uid);
  if (change.action === 'delete') return !isSame || isDeleting(current);
  return isSame && !undoneFields(editOf(change), current).length;
}
