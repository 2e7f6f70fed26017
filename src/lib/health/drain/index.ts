import { judgeBudgets } from './budgets.ts';
import type { Obstacle } from './obstacle.ts';
import { barePodsAmong } from './pods.ts';
import type { DrainReading } from './reading.ts';
import { judgeVms } from './vms.ts';

/** What keeps a plain drain of `node`, such as kubectl's or an upgrade controller's, from ever ending. */
export async function whatHoldsDrain(reading: DrainReading, node: string): Promise<Obstacle[]> {
  const [budgets, vms, pods] = await Promise.all([
    judgeBudgets(reading, node),
    judgeVms(reading, node),
    reading.podsOn(node),
  ]);
  return [...[...budgets, ...vms].filter(({ verdict }) => verdict === 'fail'), ...barePodsAmong(pods)];
}
