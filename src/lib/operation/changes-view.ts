// A plan's changes, as a field-level diff.
import { stringifyJson } from '../base/json.ts';
import { groupBy } from '../base/collections.ts';
import { count, shorten } from '../base/words.ts';
import type { Change } from './change.ts';
import { type FieldChange, fieldChanges, patchBetween } from '../kube/merge-patch.ts';
import { idOf } from '../kube/objects.ts';
import { bad, dim, good, type Text, type Tone, toned } from '../report/text.ts';

/** A plan with more changes than this is summed up by kind, unless the output is wide. */
export const MOST_CHANGES_LISTED = 50;
const LONGEST_VALUE = 100;
const MOST_FIELDS_OF_NEW_OBJECT = 12;
const ACTIONS: Record<Change['action'], { sign: string; tone: Tone }> = {
  create: { sign: '+', tone: 'good' },
  update: { sign: '~', tone: 'warn' },
  delete: { sign: '-', tone: 'bad' },
};

function verb(action: Change['action']): Text {
  return toned(ACTIONS[action].tone, `${ACTIONS[action].sign} ${action}`);
}

function fieldLine({ path, before, after }: FieldChange, wide: boolean): Text {
  const name = path.map((key, index) => (/^[\w-]+$/.test(key) ? `${index ? '.' : ''}${key}` : `[${key}]`)).join('');
  const show = (value: unknown) => shorten(stringifyJson(value), wide ? Infinity : LONGEST_VALUE);
  if (before === undefined) return [`${name}: `, good(show(after))];
  return [`${name}: `, bad(show(before)), ' → ', after === undefined ? dim('(removed)') : good(show(after))];
}

function fieldLines(change: Change, wide: boolean): Text[] {
  if (change.action === 'delete') return [];
  if (change.action === 'update')
    return fieldChanges(change.object, change.patch).map((field) => fieldLine(field, wide));
  const { labels, annotations } = change.object.metadata;
  const content = { ...change.object, apiVersion: undefined, kind: undefined, metadata: undefined };
  const fields = fieldChanges({}, patchBetween({}, { ...content, metadata: { labels, annotations } }));
  const shown = wide ? fields : fields.slice(0, MOST_FIELDS_OF_NEW_OBJECT);
  const rest = fields.length - shown.length;
  return [
    ...shown.map((field) => fieldLine(field, wide)),
    ...(rest ? [dim(`… and ${count(rest, 'more field')} (-o wide)`)] : []),
  ];
}

function summary(changes: readonly Change[]): Text[] {
  const groups = groupBy(changes, ({ action, object }) => `${action} ${object.kind}`);
  return [...groups.values()].flatMap((group) =>
    group.slice(0, 1).map(({ action, object, reason }) => {
      const reasons = new Set(group.map((change) => change.reason));
      return ['  ', verb(action), ` ${group.length} × ${object.kind}`, reasons.size === 1 ? dim(`  (${reason})`) : ''];
    }),
  );
}

/** `planSize` is the number of changes in the whole plan, where these are only one part of it. */
export function changesView(changes: readonly Change[], wide: boolean, planSize = changes.length): Text[] {
  if (!wide && planSize > MOST_CHANGES_LISTED) return summary(changes);
  return changes.flatMap((change) => [
    ['  ', verb(change.action), ` ${idOf(change.object)}`, dim(`  (${change.reason})`)],
    ...fieldLines(change, wide).map((line) => ['      ', line]),
  ]);
}

/** `3 to create, 1 to delete`, and how to see them all if they were summed up. */
export function changeCounts(changes: readonly Change[], wide: boolean): Text {
  const groups = [...groupBy(changes, ({ action }) => action)];
  const counts = groups.map(([action, group]) => `${group.length} to ${action}`).join(', ') || 'no changes';
  return [counts, !wide && changes.length > MOST_CHANGES_LISTED ? dim(' (-o wide lists each)') : ''];
}
