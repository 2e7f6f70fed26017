import { count } from '../../../base/words.ts';
import type { ChangeRecord } from '../../../operation/summary.ts';
import { hasWork, nodeId, type PoolResult, type PreparePlan, toCreate } from '../prepare/plan.ts';
import { bad, type Block, dim, good, sections, strong, table, type Text, warn } from '../../../report/text.ts';
import { changesView } from '../../../operation/changes-view.ts';
import { warningsView } from '../../../report/findings-view.ts';

const RESULTS: Record<PoolResult['result'], Text> = {
  exists: dim('exists'),
  planned: dim('not started'),
  created: good('created'),
  failed: bad('failed'),
};

function work(pools: number, objects: number): string {
  return [pools && count(pools, 'pool'), objects && count(objects, 'object')].filter(Boolean).join(' and ');
}

/** Without the blockers: a dry run ends with them, and so does the error of a real one. */
export function planView(plan: PreparePlan, wide: boolean): Block[] {
  const { pool, provider, wipe } = plan.request;
  const blocked = new Set(plan.blockers.map(({ object }) => object));
  function action({ node, result }: PoolResult): Text {
    if (result === 'exists') return dim('none: the node has the pool');
    if (blocked.has(nodeId(node))) return bad('refused: the disk is not blank');
    return wipe ? bad('create, destroying whatever is on the disk') : warn('create, overwriting the disk');
  }
  const rows = plan.pools.map((entry) => [entry.node, entry.device, action(entry)]);
  return sections(
    [['Pool ', strong(pool), ` (${provider})`], table(['NODE', 'DEVICE', 'ACTION'], rows)],
    changesView(plan.changes, wide),
    warningsView(plan.warnings, wide),
    hasWork(plan) || plan.blockers.length ? [] : ['Nothing to do.'],
  );
}

export function question(plan: PreparePlan): string {
  const disks = toCreate(plan).length;
  const all = work(disks, plan.changes.length);
  return disks ? `Overwrite ${count(disks, 'disk')} and create ${all}?` : `Create ${all}?`;
}

export function resultView({ pools, changes }: { pools: PoolResult[]; changes: ChangeRecord[] }): Block[] {
  const rows = pools.map(({ node, device, result }) => [node, device, RESULTS[result]]);
  return [
    '',
    ...sections(
      pools.some(({ result }) => result !== 'exists') ? [table(['NODE', 'DEVICE', 'RESULT'], rows)] : [],
      changes.map(({ object }) => [good('Created '), object]),
    ),
  ];
}
