// Gives a release the object that stands in its way, unless another release would go on to delete it.
import { indexBy, unique } from '../../base/collections.ts';
import { stringAt } from '../../base/json.ts';
import { Records } from '../../health/records.ts';
import { HELM_MANAGED, ownerOf, RELEASE_NAME, RELEASE_NAMESPACE } from '../../helm/ownership.ts';
import { installedOf } from '../../helm/revisions.ts';
import { Secret } from '../../kube/kinds.ts';
import { annotationOf, groupKindOf, idFor, type Observed, type Ref } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { update } from '../../operation/change.ts';
import type { Decision } from '../../operation/plan.ts';
import { finding } from '../../report/finding.ts';
import { type Examined, openRecord, requireComplete } from './examine.ts';

const NAMED = /(\w+) "([^"]+)" in namespace "([^"]*)" exists and cannot be imported/;

/** Helm's message gives no group. */
async function objectsNamed(reader: Reader, kind: string, { namespace, name }: Ref): Promise<Observed[]> {
  const kinds = (await reader.kindsNamed(kind)).filter(({ namespaced }) => namespace || !namespaced);
  const found = await Promise.all(
    kinds.map((type) => find(reader, type, { namespace: type.namespaced ? namespace : undefined, name })),
  );
  const existing = found.filter((object) => object !== undefined);
  return [...indexBy(existing, ({ metadata }) => metadata.uid).values()];
}

/** Helm deletes by manifest, whoever owns the object by then. */
async function isListedBy({ reading }: Examined, release: string, object: Observed): Promise<boolean> {
  const { reader, failedReads, query } = reading;
  const home = annotationOf(object, RELEASE_NAMESPACE);
  // Flux may keep the records in another namespace than the one that the annotation names.
  const labelled = { labels: { owner: 'helm', name: release }, metadataOnly: true };
  const records = new Records(reader, failedReads, { ...query, narrow: true });
  for (const namespace of unique(await reader.collect(Secret, labelled, ({ metadata }) => metadata.namespace))) {
    const storage = { type: 'helm', namespace, release } as const;
    const { revisions = [], error } = await records.read(storage);
    requireComplete(reading, error === undefined ? [] : [error]);
    const installed = installedOf(revisions);
    if (!installed) continue;
    const { content, objects } = await openRecord(reading, storage, installed.revision, home ?? namespace);
    if (home && (stringAt(content, 'namespace') || namespace) !== home) continue;
    const { metadata } = object;
    const named = objects.filter((one) => groupKindOf(one) === groupKindOf(object) && one.name === metadata.name);
    if (named.some((one) => !one.hook && (!metadata.namespace || one.namespace === metadata.namespace))) return true;
  }
  return false;
}

/**
 * No change if the object has gone since: the next attempt then makes it.
 * @blocker owned Another manifest lists the object to adopt, or several groups have one of that name.
 */
export async function adoption(examined: Examined): Promise<Decision> {
  const { reading, status, cause } = examined;
  const [, kind, name, namespace] = NAMED.exec(cause) ?? [];
  if (!kind || !name)
    return { blockers: [finding('foreign-object', status.id, `the cause names no object: ${status.cause ?? ''}`)] };
  const ref = { namespace: namespace || undefined, name };
  const [object, ...others] = await objectsNamed(reading.reader, kind, ref);
  if (!object) return {};
  if (others.length) {
    const groups = [object, ...others].map(({ apiVersion }) => apiVersion).join(', ');
    const message = `objects of several groups have this name (${groups}), and Helm does not say which it means`;
    return { blockers: [finding('owned', idFor({ kind }, ref), message)] };
  }
  const [owner, home] = [ownerOf(object), annotationOf(object, RELEASE_NAMESPACE)];
  const isOurs = owner === status.storage.release && (home ?? status.targetNamespace) === status.targetNamespace;
  if (owner && !isOurs && (await isListedBy(examined, owner, object))) {
    const message = `release ${owner}${home ? ` in ${home}` : ''} renders it too, and would delete it whoever owns it. Give one of the two objects another name`;
    return { blockers: [finding('owned', object, message)] };
  }
  const annotations = { [RELEASE_NAME]: status.storage.release, [RELEASE_NAMESPACE]: status.targetNamespace };
  return { changes: update(object, { metadata: { labels: HELM_MANAGED, annotations } }, "make it this release's") };
}
