// A plan's changes, field by field. What like changes share is said once.
import { groupBy } from '../base/collections.ts';
import { stringifyJson } from '../base/json.ts';
import { count, shorten } from '../base/words.ts';
import { idOf } from '../kube/objects.ts';
import { bad, dim, good, type Text, type Tone, toned } from '../report/text.ts';
import type { Change } from './change.ts';
import { contentFields, editOf, type Field, fieldName, maskedFields } from './fields.ts';

/** A plan with more changes than this is summed up by kind, unless the output is wide. */
export const MOST_CHANGES_LISTED = 50;
const LONGEST_VALUE = 100;
const MOST_FIELDS = 30;
const ACTIONS: Record<Change['action'], { sign: string; tone: Tone }> = {
  create: { sign: '+', tone: 'good' },
  update: { sign: '~', tone: 'warn' },
  delete: { sign: '-', tone: 'bad' },
};

/** A change with its credentials masked, as a plan or a record gives it. */
export interface ShownChange {
  action: Change['action'];
  kind: string;
  object: string;
  reason?: string;
  fields: () => readonly Field[];
}

const verb = (action: Change['action']): Text => toned(ACTIONS[action].tone, `${ACTIONS[action].sign} ${action}`);
const why = (reason: string | undefined): Text => (reason ? dim(`  (${reason})`) : '');
const keyOf = (field: Field) =>
  stringifyJson([field.path, field.from ?? String(field.from), field.to ?? String(field.to)]);

function sharedReason(changes: readonly ShownChange[]): string | undefined {
  const [reason, ...others] = new Set(changes.map((change) => change.reason));
  return others.length ? undefined : reason;
}

function fieldLines(fields: readonly Field[], indent: string, wide: boolean): Text[] {
  const show = (value: unknown) => shorten(stringifyJson(value), wide ? Infinity : LONGEST_VALUE);
  const shown = wide ? fields : fields.slice(0, MOST_FIELDS);
  const rest = fields.length - shown.length;
  return [
    ...shown.map(({ path, from, to }) => [
      `${indent}${fieldName(path)}: `,
      from === undefined ? '' : [bad(show(from)), ' → '],
      to === undefined ? dim('(removed)') : good(show(to)),
    ]),
    ...(rest ? [[indent, dim(`… and ${count(rest, 'more field')} (-o wide)`)]] : []),
  ];
}

/** Changes of one action and purpose: the fields that all share, then the objects, each set with the fields of its own. */
function likeChangesView(changes: readonly ShownChange[], wide: boolean): Text[] {
  const entries = changes.map((change) => ({ change, fields: change.fields() }));
  const [first] = entries;
  if (!first) return [];
  const { action, object, reason } = first.change;
  if (entries.length === 1)
    return [['  ', verb(action), ` ${object}`, why(reason)], ...fieldLines(first.fields, '      ', wide)];
  if (changes.every((change) => change.object === object))
    return changes.flatMap((change) => likeChangesView([change], wide));

  const uses = groupBy(
    entries.flatMap(({ fields }) => fields),
    keyOf,
  );
  const isShared = (field: Field) => uses.get(keyOf(field))?.length === entries.length;
  const shared = first.fields.filter(isShared);
  const common = sharedReason(changes);
  const own = entries.map(({ change, fields }) => ({ change, fields: fields.filter((field) => !isShared(field)) }));
  return [
    [
      '  ',
      verb(action),
      ` ${new Set(changes.map((change) => change.object)).size} objects`,
      why(common),
      shared.length ? ', each with' : '',
    ],
    ...fieldLines(shared, '        ', wide),
    ...[...groupBy(own, ({ fields }) => fields.map(keyOf).join()).values()].flatMap((set) => {
      const fields = set[0]?.fields ?? [];
      return [
        ...set.map(({ change }) => ['    ', change.object, common ? '' : why(change.reason)]),
        ...(fields.length && set.length > 1 ? [dim(`      each of these ${set.length} with`)] : []),
        ...fieldLines(fields, '        ', wide),
      ];
    }),
  ];
}

/** `planSize` is the number of changes in the whole plan, where these are only one part of it. */
export function shownChangesView(changes: readonly ShownChange[], wide: boolean, planSize = changes.length): Text[] {
  if (!wide && planSize > MOST_CHANGES_LISTED) {
    return [...groupBy(changes, ({ action, kind }) => `${action} ${kind}`).values()].flatMap((group) =>
      group
        .slice(0, 1)
        .map(({ action, kind }) => ['  ', verb(action), ` ${group.length} × ${kind}`, why(sharedReason(group))]),
    );
  }
  const purposeOf = ({ action, kind, reason }: ShownChange) =>
    `${action} ${action === 'create' ? kind : (reason ?? kind)}`;
  return [...groupBy(changes, purposeOf).values()].flatMap((group) => likeChangesView(group, wide));
}

function fieldsOf(change: Change): Field[] {
  if (change.action === 'update') return maskedFields(change.object.kind, editOf(change));
  return change.action === 'create' ? contentFields(change.object) : [];
}

export function shown(change: Change): ShownChange {
  const { action, object, reason } = change;
  return { action, kind: object.kind, object: idOf(object), reason, fields: () => fieldsOf(change) };
}

export function changesView(changes: readonly Change[], wide: boolean, planSize = changes.length): Text[] {
  return shownChangesView(changes.map(shown), wide, planSize);
}

/** `3 to create, 1 to delete`, and how to see them all if they were summed up. */
export function changeCounts(changes: readonly Change[], wide: boolean): Text {
  const groups = [...groupBy(changes, ({ action }) => action)];
  const counts = groups.map(([action, group]) => `${group.length} to ${action}`).join(', ') || 'no changes';
  return [counts, !wide && changes.length > MOST_CHANGES_LISTED ? dim(' (-o wide lists each)') : ''];
}
