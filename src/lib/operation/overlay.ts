import { groupKindOf, isDeleting, type Observed, placeOf, type Ref, type TypeMeta } from '../kube/objects.ts';
import { isSelected, LayeredReader, type ListOptions, type Lookup } from '../kube/reader.ts';
import { type Change, PLANNED } from './change.ts';
import { applyPatch } from '../kube/merge-patch.ts';

const isCreate = ({ action }: Change) => action === 'create';

/** What the API server would hold after `change`; undefined if nothing. */
export function afterChange(current: Observed | undefined, change: Change): Observed | undefined {
  if (change.action === 'create') {
    return { ...change.object, metadata: { ...change.object.metadata, uid: PLANNED, resourceVersion: PLANNED } };
  }
  if (!current) return undefined;
  const patch = change.action === 'update' ? change.patch : { metadata: { deletionTimestamp: PLANNED } };
  const next = applyPatch(current, patch) as Observed;
  return isDeleting(next) && !next.metadata.finalizers?.length ? undefined : next;
}

/** The cluster as it would be after some planned changes, so that a preview plans each step on top of the last. */
export class Overlay extends LayeredReader {
  // For each kind, the changes to each object in order. They are replayed on what is read, which may be more of the
  // object than the plan saw.
  readonly #planned = new Map<string, Map<string, Change[]>>();

  add(changes: readonly Change[]): void {
    for (const change of changes) {
      const ofKind = this.#changesTo(change.object);
      const place = placeOf(change.object.metadata);
      ofKind.set(place, [...(ofKind.get(place) ?? []), change]);
    }
  }

  override async lookup(kind: TypeMeta, ref: Ref): Promise<Lookup> {
    const lookup = await this.base.lookup(kind, ref);
    const changes = this.#changesTo(kind).get(placeOf(ref));
    if (!changes) return lookup;
    const object = changes.reduce(afterChange, lookup.state === 'found' ? lookup.object : undefined);
    return object ? { state: 'found', object } : { state: 'absent' };
  }

  override async collect<T>(
    kind: TypeMeta,
    options: ListOptions,
    pick: (object: Observed) => T | undefined,
  ): Promise<T[]> {
    const planned = this.#changesTo(kind);
    if (!planned.size) return this.base.collect(kind, options, pick);
    const pickSelected = (object: Observed | undefined) =>
      object && isSelected(object, options) ? pick(object) : undefined;
    // A planned change can bring an object into the selection, so the server must not select.
    const { namespace, metadataOnly, fields } = options;
    const existing = await this.base.collect(kind, { namespace, metadataOnly: metadataOnly && !fields }, (object) => {
      const changes = planned.get(placeOf(object.metadata)) ?? [];
      return changes.some(isCreate)
        ? undefined
        : pickSelected(changes.reduce<Observed | undefined>(afterChange, object));
    });
    const created = [...planned.values()]
      .filter((changes) => changes.some(isCreate))
      .map((changes) => pickSelected(changes.reduce(afterChange, undefined)));
    return [...existing, ...created.filter((value) => value !== undefined)];
  }

  #changesTo(kind: TypeMeta): Map<string, Change[]> {
    const key = groupKindOf(kind);
    const ofKind = this.#planned.get(key) ?? new Map<string, Change[]>();
    this.#planned.set(key, ofKind);
    return ofKind;
  }
}
