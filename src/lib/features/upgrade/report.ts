// The JSON that scripts read.
import { groupBy } from '../../base/collections.ts';
import { type Change, type ChangeRecord, recordOf } from '../../operation/change.ts';
import { idOf } from '../../kube/objects.ts';
import { isBookkeeping } from './plan/record.ts';
import type { Survey } from './survey.ts';

/** One entry for each object, however many writes it took, and none for the plugin's bookkeeping. */
export function changeRecords(changes: readonly Change[]): ChangeRecord[] {
  const listed = changes.filter(({ object }) => !isBookkeeping(object));
  return [...groupBy(listed, ({ object }) => idOf(object)).values()].flatMap((writes) => {
    const decisive = writes.findLast(({ action }) => action !== 'update') ?? writes[0];
    return decisive ? [recordOf(decisive)] : [];
  });
}

export function reportOf(
  { plan, executor, engine, summary, groups, blockers, warnings }: Survey,
  changes?: readonly Change[],
) {
  const version = plan.spec.kubernetesVersion;
  return {
    plan: plan.metadata.name,
    version,
    executor: executor?.name ?? null,
    summary,
    waves: [...groupBy(groups, ({ wave }) => wave).values()].map((wave) => wave.map(({ name }) => name)),
    groups: groups.map(({ name, status, members }) => ({
      name,
      status,
      nodes: members.map(({ node, state }) => ({ name: node.name, from: node.kubelet, to: version, state })),
    })),
    blockers,
    warnings,
    executorStatus: engine.statuses,
    ...(changes && { changes: changeRecords(changes) }),
  };
}
