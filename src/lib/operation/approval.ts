// What the operator has agreed to, and whether a freshly planned change is within it.
import { isDeepStrictEqual } from 'node:util';
import { groupBy, indexBy, sortBy } from '../base/collections.ts';
import { someOf } from '../base/words.ts';
import { groupOf } from '../kube/objects.ts';
import { type Hide, maskText } from '../report/mask.ts';
import type { Change } from './change.ts';
import { at, differences, fieldName, pathOfPointer, pointerTo } from './fields.ts';
import { type FieldRecord, parseSummary, standsFor, summarise, type Summary } from './summary.ts';

function keyOf({ action, object, apiVersion }: Pick<Summary, 'action' | 'object' | 'apiVersion'>): string {
  return `${action} ${object} ${groupOf({ apiVersion, kind: '' })}`;
}

/**
 * The pointers at which `fresh` goes beyond `approved`. An update may do less than was approved, a create may not.
 * `unmasked` is `fresh` with its credentials.
 */
function excess(fresh: Summary, unmasked: Summary, approved: Summary | undefined, hide: Hide): string[] {
  if (fresh.content) {
    return (approved ? differences(approved.content, fresh.content) : [])
      .filter(({ path, from }) => !standsFor(from, at(unmasked.content, path), hide))
      .map(({ path }) => pointerTo(path));
  }
  const agreed = indexBy(approved?.fields ?? [], ({ path }) => path);
  const isAgreed = (field: FieldRecord, index: number) => {
    const saved = agreed.get(field.path);
    const isSame = (side: 'from' | 'to') =>
      isDeepStrictEqual(saved?.[side], field[side]) || standsFor(saved?.[side], unmasked.fields?.[index]?.[side], hide);
    return saved !== undefined && isSame('from') && isSame('to');
  };
  return (fresh.fields ?? []).filter((field, index) => !isAgreed(field, index)).map(({ path }) => path);
}

export class Approval {
  readonly #summaries = new Map<string, string>();
  /** The same, by action and object. Most runs never need it, since each of their changes is the very one approved. */
  #byObject: Map<string, string[]> | undefined;
  readonly #actions = new Set<string>();

  /** `hide` has made the digests in every summary given to it. */
  constructor(readonly hide: Hide) {}

  addChange(summary: string): void {
    this.#summaries.set(summary, summary);
    if (!this.#byObject) return;
    const key = keyOf(parseSummary(summary));
    this.#byObject.set(key, [...(this.#byObject.get(key) ?? []), summary]);
  }

  addAction(action: string): void {
    this.#actions.add(maskText(action, this.hide));
  }

  hasAction(action: string): boolean {
    return this.#actions.has(maskText(action, this.hide));
  }

  /** The approved summary that is the very same text, so that only one copy of it is kept. */
  identical(summary: string): string | undefined {
    return this.#summaries.get(summary);
  }

  /** Why the change is not approved; undefined if it is. */
  objection(change: Change, summary: string): string | undefined {
    if (this.identical(summary)) return undefined;
    const fresh = parseSummary(summary);
    this.#byObject ??= groupBy(this.#summaries.keys(), (text) => keyOf(parseSummary(text)));
    const named = (this.#byObject.get(keyOf(fresh)) ?? []).map(parseSummary);
    const candidates = named.filter(({ uid }) => uid === undefined || fresh.uid === undefined || uid === fresh.uid);
    const counts = (pointer: string) => !change.uncounted?.some((start) => `${pointer}/`.startsWith(`${start}/`));
    const unmasked = parseSummary(summarise(change, String));
    const beyond = (approved?: Summary) => excess(fresh, unmasked, approved, this.hide).filter(counts);
    const [least = beyond()] = sortBy(candidates.map(beyond), ({ length }) => length);
    if (!least.length && (candidates.length || fresh.fields)) return undefined;

    const fields = someOf(least.map((pointer) => fieldName(pathOfPointer(pointer))));
    if (candidates.length) return `this ${fresh.action} differs from the approved one in ${fields}`;
    const cause = named.length ? 'was approved for another object of this name' : 'was not in the approved plan';
    return `this ${fresh.action}${fields ? ` of ${fields}` : ''} ${cause}`;
  }
}
