// The JSON that scripts read.
import { groupBy } from '../../base/collections.ts';
import type { ChangeRecord } from '../../operation/summary.ts';
import type { Survey } from './survey.ts';

/** One entry for each object, however many writes it took. */
export function byObject(changes: readonly ChangeRecord[]): ChangeRecord[] {
  return [...groupBy(changes, ({ object }) => object).values()].flatMap((writes) => {
    const decisive = writes.findLast(({ action }) => action !== 'update');
    const fields = writes.flatMap((write) => write.fields ?? []);
    return decisive ?? writes.slice(0, 1).map((first) => ({ ...first, fields }));
  });
}

export function reportOf({ plan, executor, engine, summary, groups, blockers, warnings }: Survey) {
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
  };
}
