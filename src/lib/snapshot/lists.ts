// Takes every object of one kind into the file, as its pages arrive.
import { attempt } from '../base/errors.ts';
import { MASK } from '../base/hidden.ts';
import { type JsonObject, listAt, mapValues, recordAt } from '../base/json.ts';
import { ConfigMap, CustomResourceDefinition, Namespace, type Resource, Secret } from '../kube/kinds.ts';
import { conditionOf, groupKindOf, isDeleting, type Observed, placeOf, type TypeMeta } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import { KEY_NAMESPACE } from '../operation/record/place.ts';
import { maskText } from '../report/mask.ts';
import { type CompleteList, digestOf, type ListRecord, storedFailure } from './file/format.ts';
import type { SnapshotWriter } from './file/writer.ts';
import { CONFIG_MAPS, OWN_LABELS } from './declared-reads.ts';
import { type HelmRecords, isChunkIndex, isHelmRecord } from './helm-records.ts';
import { redact, unguessable } from './redact.ts';

/** One object of these can have a megabyte. */
const LARGE = [ConfigMap, CustomResourceDefinition, Secret].map(groupKindOf);
const PAGE_OF_LARGE = 40;

export interface ListContext {
  reader: Reader;
  writer: SnapshotWriter;
  records: HelmRecords;
  /** Told of each kind that an object leads to: as its owner, in its manifest, or as what its deletion waits for. */
  onKind: (kind: TypeMeta | Resource) => void;
}

/** Of who wrote what, only who put a finalizer on an object that is being deleted is ever asked. */
function finalizerManagers(object: Observed): JsonObject[] | undefined {
  if (!isDeleting(object)) return undefined;
  return listAt(object.metadata, 'managedFields').flatMap((entry) => {
    const finalizers = recordAt(entry, 'fieldsV1', 'f:metadata', 'f:finalizers');
    return finalizers ? { ...recordAt(entry), fieldsV1: { 'f:metadata': { 'f:finalizers': finalizers } } } : [];
  });
}

/** What keeps a namespace from going. */
function remainingIn(object: Observed): Resource[] {
  const message =
    object.kind === Namespace.kind ? conditionOf(object, 'NamespaceContentRemaining')?.message : undefined;
  return Array.from(message?.matchAll(/([a-z\d-]+)\.([a-z\d.-]*) has \d+/g) ?? [], ([, plural = '', group = '']) => ({
    plural,
    group,
  }));
}

/** A value that stays is masked as the text that it encodes. A blank one stays blank: a rule may ask whether it is set. */
function secretData(secret: Observed, kept: Observed): JsonObject {
  return mapValues(recordAt(secret, 'data') ?? {}, (value, key) => {
    const decoded = (length?: number) => Buffer.from(String(value).slice(0, length), 'base64').toString();
    if (recordAt(kept, 'data')?.[key] !== MASK) return Buffer.from(maskText(decoded())).toString('base64');
    return decoded(256).trim() ? MASK : '';
  });
}

/** They are most of a cluster's bytes. */
function withoutSchemas(definition: Observed): Observed {
  const versions = listAt(definition, 'spec', 'versions').map((version) => ({ ...recordAt(version), schema: MASK }));
  return { ...definition, spec: { ...recordAt(definition, 'spec'), versions } };
}

/** Undefined for an object that is left out. */
export function keptOf(object: Observed): Observed | undefined {
  const groupKind = groupKindOf(object);
  if (groupKind === groupKindOf(ConfigMap) && !CONFIG_MAPS.some(({ where }) => where?.(object))) return undefined;
  const kept = redact(groupKind === groupKindOf(CustomResourceDefinition) ? withoutSchemas(object) : object);
  if (groupKind === groupKindOf(Secret)) return { ...kept, data: secretData(object, kept) };
  const isKey = groupKind === groupKindOf(Namespace) && object.metadata.name === KEY_NAMESPACE;
  return isKey ? { ...kept, metadata: { ...kept.metadata, uid: unguessable(object.metadata.uid) } } : kept;
}

async function takeObjects({ reader, writer, records, onKind }: ListContext, kind: TypeMeta): Promise<CompleteList> {
  const groupKind = groupKindOf(kind);
  const isSecret = groupKind === groupKindOf(Secret);
  const leftOut = new Map<string, string[]>();
  // A list whose token expires starts over.
  const seen = new Set<string>();
  let objects = 0;

  function write(object: Observed, replaced: Partial<Observed> = {}): void {
    const kept = keptOf(object);
    const { namespace = '', ownerReferences = [] } = object.metadata;
    if (!kept) return void leftOut.set(namespace, [...(leftOut.get(namespace) ?? []), digestOf(object.metadata)]);
    [...ownerReferences, ...remainingIn(object)].forEach(onKind);
    writer.add(groupKind, { ...kept, ...replaced });
    objects++;
  }

  const pageSize = LARGE.includes(groupKind) ? PAGE_OF_LARGE : undefined;
  const indexes = await reader.collect(kind, { pageSize, managedFields: true, uncompressed: isSecret }, (listed) => {
    const object = { ...listed, metadata: { ...listed.metadata, managedFields: finalizerManagers(listed) } };
    const place = placeOf(object.metadata);
    if (isSecret && isChunkIndex(object)) return object;
    if (seen.has(place)) return undefined;
    seen.add(place);
    write(object, isSecret && isHelmRecord(object) ? { data: records.dataOf(object) } : {});
    return undefined;
  });
  for (const index of indexes) write(index, { data: await records.dataOfChunkIndex(reader, index) });
  return {
    state: 'complete',
    objects,
    ...(leftOut.size && { leftOut: Object.fromEntries(leftOut), wholeWith: OWN_LABELS }),
  };
}

export async function takeList(context: ListContext, kind: TypeMeta): Promise<ListRecord> {
  const take = async (): Promise<ListRecord> =>
    (await context.reader.serves(kind)) ? takeObjects(context, kind) : { state: 'not-served' };
  const list = await attempt(take());
  context.writer.flush(groupKindOf(kind));
  return list.ok ? list.value : { state: 'failed', failure: storedFailure(list.error) };
}
