// OLM's experimental runtime keeps each revision as an object of its own, in place of a Helm record.
import { numberAt, stringAt } from '../base/json.ts';
import { defineKind } from '../kube/kinds.ts';
import { conditionOf, idOf, isTrue, type KubeObject, labelOf } from '../kube/objects.ts';
import { bundleOf, type DescribedRevision, shown, utcTime } from './details.ts';

/** The name that OLM 1.6 to 1.8 gave the kind, then its name since 1.9. */
export const OBJECT_SET_KINDS = [
  defineKind('olm.operatorframework.io/v1', 'ClusterExtensionRevision'),
  defineKind('olm.operatorframework.io/v1', 'ClusterObjectSet'),
] as const;

export interface ObjectSet extends DescribedRevision {
  id: string;
  owner: string | undefined;
}

function statusOf(set: KubeObject): { status: string; description?: string } {
  if (stringAt(set, 'spec', 'lifecycleState') === 'Archived') return { status: 'superseded' };
  if (isTrue(set, 'Succeeded')) return { status: 'deployed' };
  const progressing = conditionOf(set, 'Progressing');
  if (progressing?.status !== 'False' && progressing?.reason !== 'Retrying') return { status: 'rolling-out' };
  return { status: 'failed', description: shown(progressing.message) };
}

export function objectSetOf(set: KubeObject): ObjectSet {
  const revision = numberAt(set, 'spec', 'revision');
  return {
    id: idOf(set),
    owner: labelOf(set, 'olm.operatorframework.io/owner-name') ?? labelOf(set, 'olm.operatorframework.io/owner'),
    revision: revision ?? 0,
    ...statusOf(set),
    ...bundleOf(set.metadata.annotations),
    updated: utcTime(set.metadata.creationTimestamp),
    error: revision === undefined ? `${idOf(set)} has no spec.revision` : undefined,
  };
}
