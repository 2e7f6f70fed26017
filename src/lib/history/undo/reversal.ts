// What takes each kind of write back.
import { recordAt, stringAt } from '../../base/json.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { letGo } from '../../cozystack/let-go.ts';
import { NO_DELETE } from '../../cozystack/stamp.ts';
import { BUILT_IN_KINDS } from '../../kube/kinds.ts';
import {
  groupKindOf,
  groupOf,
  hasLabels,
  idOf,
  isDeleting,
  type KubeObject,
  type Observed,
  type OwnerReference,
} from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Change, notCounting, PLANNED, remove, update } from '../../operation/change.ts';
import type { Decision } from '../../operation/plan.ts';
import type { OperationRecord, Write } from '../../operation/record/read.ts';
import { changedSince, reverseUpdate, withoutServerFields } from '../../operation/record/reverse.ts';
import { showsMade } from '../../operation/reply.ts';
import { finding } from '../../report/finding.ts';

function hasContentOf(object: KubeObject, current: Observed): boolean {
  const metadata = { ...object.metadata, ownerReferences: undefined };
  return showsMade({ action: 'create', object: withoutServerFields({ ...object, metadata }), reason: '' }, current);
}

/** An object that an undo has brought back has a new UID, which from then on stands for the old one. */
export class StandIns {
  readonly #successors = new Map<string, string>();
  /** The old UIDs of objects that were sent again, with no reply on record. */
  readonly #unanswered = new Map<string, KubeObject>();

  constructor(undos: readonly OperationRecord[]) {
    for (const write of undos.flatMap(({ stages }) => stages).flatMap(({ changes }) => changes)) {
      if (write.action !== 'create' || write.replaces === undefined) continue;
      if (write.createdUid) this.add(write.replaces, write.createdUid);
      else this.#unanswered.set(write.replaces, write.object);
    }
  }

  add(oldUid: string, newUid: string): void {
    this.#successors.set(oldUid, newUid);
  }

  latest(uid: string): string {
    const next = this.#successors.get(uid);
    return next === undefined ? uid : this.latest(next);
  }

  /** Whether `current` is the recorded object, or stands for it. One that was recorded with no UID goes by its name. */
  isSame(recorded: KubeObject, current: Observed, uid = stringAt(recorded.metadata, 'uid')): boolean {
    if (uid === undefined || [PLANNED, this.latest(uid)].includes(current.metadata.uid)) return true;
    const sent = this.#unanswered.get(uid);
    if (!sent || !hasContentOf(sent, current)) return false;
    this.add(uid, current.metadata.uid);
    return true;
  }
}

const NAME_TAKEN = 'another object has taken its name';

export interface Reversal {
  reader: Reader;
  standIns: StandIns;
  /** The objects that the operations being undone have created. */
  created: ReadonlySet<string>;
  /** This task has just tried to write, so an object with the wanted content is its own work. */
  retrying: boolean;
}

function takeBackCreate(write: Write, current: Observed | undefined, { standIns }: Reversal): Decision {
  if (!current) return {};
  const isOurs = write.createdUid
    ? standIns.isSame(write.object, current, write.createdUid)
    : hasContentOf(write.object, current);
  if (!isOurs) return changedSince(current, NAME_TAKEN);
  const unguarded = Object.fromEntries(Object.keys(NO_DELETE).map((label) => [label, null]));
  const unguard = hasLabels(write.object, NO_DELETE)
    ? update(current, { metadata: { labels: unguarded } }, 'lift its guard against deletion')
    : [];
  // Helm would uninstall a release that is merely deleted, and with it all that it has adopted, whatever `keep` says.
  if (groupKindOf(current) === groupKindOf(HelmRelease)) {
    return { changes: [...unguard, ...letGo(current, 'it was created; what it has installed stays')] };
  }
  return { changes: isDeleting(current) ? [] : [...unguard, ...remove(current, 'it was created')] };
}

async function livingOwner(owner: OwnerReference, { reader, standIns }: Reversal): Promise<OwnerReference | undefined> {
  const isKnown = groupOf(owner) !== '' || BUILT_IN_KINDS.some((kind) => groupKindOf(kind) === groupKindOf(owner));
  if (!isKnown) return owner;
  const uid = standIns.latest(owner.uid);
  // Listed, since a reference does not say whether its owner has a namespace.
  const options = { fields: { 'metadata.name': owner.name }, metadataOnly: true };
  const uids = await reader.collect(owner, options, ({ metadata }) => metadata.uid);
  return uids.includes(uid) ? { ...owner, uid } : undefined;
}

async function bringBack(deleted: KubeObject, reversal: Reversal): Promise<Decision> {
  const { ownerReferences = [] } = deleted.metadata;
  const owners = await Promise.all(ownerReferences.map((owner) => livingOwner(owner, reversal)));
  const living = owners.filter((owner) => owner !== undefined);
  const metadata = { ...deleted.metadata, ownerReferences: living.length ? living : undefined };
  const change: Change = {
    action: 'create',
    object: withoutServerFields({ ...deleted, metadata }),
    replaces: stringAt(deleted.metadata, 'uid'),
    reason: 'it was deleted',
    uncounted: ['/metadata/ownerReferences'],
  };
  // With a reference to one that is gone, the garbage collector would delete it again at once.
  const warnings = ownerReferences
    .filter((_, index) => !owners[index])
    .map(({ kind, name }) =>
      finding('owner-gone', deleted, `it comes back without its owner ${kind} ${name}, which is gone`),
    );
  return { changes: [change], warnings };
}

async function takeBackDelete(
  { object: deleted }: Write,
  current: Observed | undefined,
  reversal: Reversal,
): Promise<Decision> {
  const { standIns, retrying } = reversal;
  if (!current) return bringBack(deleted, reversal);
  if (isDeleting(current))
    return changedSince(current, 'it is still being deleted, and can come back only once it is gone');
  const uid = stringAt(deleted.metadata, 'uid') ?? '';
  if (current.metadata.uid === uid) return {};
  if (retrying && hasContentOf(deleted, current)) standIns.add(uid, current.metadata.uid);
  if (!standIns.isSame(deleted, current)) return changedSince(current, NAME_TAKEN);
  // An earlier try got as far as creating it. What its controller has written since is newer than the record.
  const missing = Object.entries(recordAt(deleted, 'status') ?? {}).filter(
    ([key]) => recordAt(current, 'status')?.[key] === undefined,
  );
  const status = missing.length
    ? update(current, { status: Object.fromEntries(missing) }, 'give it its status back', 'status')
    : [];
  return { changes: notCounting(['/status'], status) };
}

export async function takeBack(write: Write, current: Observed | undefined, reversal: Reversal): Promise<Decision> {
  if (write.action === 'create') return takeBackCreate(write, current, reversal);
  if (write.action === 'delete') return takeBackDelete(write, current, reversal);
  if (!current)
    return reversal.created.has(idOf(write.object)) ? {} : changedSince(write.object, 'it has been deleted since');
  if (!reversal.standIns.isSame(write.object, current)) return changedSince(current, NAME_TAKEN);
  return reverseUpdate(write, current, 'as it was');
}
