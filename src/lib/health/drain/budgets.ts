// What the Eviction API would answer for each pod of a node, now and as the drain goes on.
import { groupBy } from '../../base/collections.ts';
import { numberAt, stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { isReady } from '../status.ts';
import { type Obstacle, obstacle } from './obstacle.ts';
import { whyNowhere } from './placement.ts';
import { isDisplaced } from './pods.ts';
import type { DrainReading } from './reading.ts';
import { isPrimary, whyNoSwitchover } from './switchover.ts';

export type BudgetObstacle = Obstacle<'several-budgets' | 'blocked' | 'stranded' | 'switchover'>;

type Figure = 'currentHealthy' | 'desiredHealthy' | 'expectedPods' | 'disruptionsAllowed' | 'observedGeneration';

export function figureOf(budget: KubeObject, figure: Figure): number {
  return numberAt(budget, 'status', figure) ?? 0;
}

function whyHeld(pod: KubeObject, budget: KubeObject): string | undefined {
  const [healthy, needed] = [figureOf(budget, 'currentHealthy'), figureOf(budget, 'desiredHealthy')];
  const letsUnreadyGo =
    stringAt(budget, 'spec', 'unhealthyPodEvictionPolicy') === 'AlwaysAllow' || (healthy >= needed && needed > 0);
  if (!isReady(pod) && letsUnreadyGo) return undefined;
  const { name, generation = 0 } = budget.metadata;
  if (figureOf(budget, 'observedGeneration') < generation)
    return `budget ${name} has a change that is not processed yet`;
  if (figureOf(budget, 'disruptionsAllowed') >= 1) return undefined;
  return `budget ${name} allows no disruption, with ${healthy} healthy and ${needed} needed`;
}

async function judgeHeld(
  reading: DrainReading,
  node: string,
  pod: KubeObject,
  budget: KubeObject,
  why: string,
): Promise<BudgetObstacle> {
  if (!isPrimary(pod)) return obstacle('fail', 'blocked', pod, why, [budget]);
  const cause = await whyNoSwitchover(reading, pod, node);
  if (!cause)
    return obstacle('warn', 'switchover', pod, 'is a PostgreSQL primary, and has a standby to switch to', [budget]);
  return obstacle(
    'fail',
    'blocked',
    pod,
    `is a PostgreSQL primary that budget ${budget.metadata.name} holds: ${cause}`,
    [budget],
  );
}

/** `pods` are the Ready ones of `budget` on the node. Each that cannot start elsewhere spends a disruption for good. */
async function judgeStranded(
  reading: DrainReading,
  node: string,
  budget: KubeObject,
  pods: readonly KubeObject[],
): Promise<BudgetObstacle[]> {
  const allowed = figureOf(budget, 'disruptionsAllowed');
  if (pods.length <= allowed) return [];
  const placed = await Promise.all(pods.map(async (pod) => ({ pod, why: await whyNowhere(reading, pod, node) })));
  const stranded = placed.filter(({ why }) => why !== undefined);
  if (stranded.length < allowed) return [];
  const room = `budget ${budget.metadata.name} allows ${count(allowed, 'disruption')} for ${pods.length} pods on this node`;
  return stranded.map(({ pod, why = '' }) =>
    obstacle('fail', 'stranded', pod, `${room}, and this one fits no other (${why})`, [budget]),
  );
}

export async function judgeBudgets(reading: DrainReading, node: string): Promise<BudgetObstacle[]> {
  const [pods, budgetsOf] = await Promise.all([reading.podsOn(node), reading.budgets()]);
  const several: BudgetObstacle[] = [];
  const held: Promise<BudgetObstacle>[] = [];
  const spending: { pod: KubeObject; budget: KubeObject }[] = [];
  for (const pod of pods.filter(isDisplaced)) {
    const budgets = budgetsOf(pod);
    const [budget] = budgets;
    if (!budget) continue;
    const why = whyHeld(pod, budget);
    if (budgets.length > 1) {
      const names = budgets.map(({ metadata }) => metadata.name).join(', ');
      const message = `budgets ${names} cover it, and the API evicts no pod that has more than one`;
      several.push(obstacle('fail', 'several-budgets', pod, message, budgets));
    } else if (why) held.push(judgeHeld(reading, node, pod, budget, why));
    else if (isReady(pod)) spending.push({ pod, budget });
  }
  const stranded = [...groupBy(spending, ({ budget }) => budget)].map(([budget, group]) =>
    judgeStranded(
      reading,
      node,
      budget,
      group.map(({ pod }) => pod),
    ),
  );
  return [...several, ...(await Promise.all([...held, ...stranded])).flat()];
}
