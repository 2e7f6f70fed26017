// What a drain does to the VMs of a node.
import { evictionStrategyOf, isMigratable } from '../../cozystack/kubevirt.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { citing } from '../status.ts';
import { type Obstacle, obstacle } from './obstacle.ts';
import { whyNowhere } from './placement.ts';
import type { DrainReading } from './reading.ts';

export type VmObstacle = Obstacle<'not-migratable' | 'shutdown' | 'nowhere-to-go' | 'external'>;

/** A tenant's worker: its eviction is left to Cluster API, which may delete it. So a drain migrates it beforehand. */
export function needsMigrationFirst(instance: KubeObject, clusterStrategy: string | undefined): boolean {
  return evictionStrategyOf(instance, clusterStrategy) === 'External' && isMigratable(instance);
}

async function judgeVm(
  reading: DrainReading,
  node: string,
  vm: KubeObject,
  clusterStrategy: string | undefined,
): Promise<VmObstacle | undefined> {
  const strategy = evictionStrategyOf(vm, clusterStrategy);
  const because = (statement: string) => citing(vm, 'LiveMigratable', statement);
  if (strategy === 'None') return obstacle('warn', 'shutdown', vm, 'will be shut down: its eviction strategy is None');
  if (isMigratable(vm)) {
    const why = await whyNowhere(reading, vm, node);
    if (why !== undefined)
      return obstacle('fail', 'nowhere-to-go', vm, `would migrate, but fits no other node (${why})`);
    if (strategy !== 'External') return undefined;
    return obstacle(
      'warn',
      'external',
      vm,
      'is left to its own controller, which may delete it undrained if it is evicted',
    );
  }
  if (strategy === 'LiveMigrate')
    return obstacle('fail', 'not-migratable', vm, because('must live-migrate, and cannot'));
  if (strategy !== 'External')
    return obstacle('warn', 'shutdown', vm, because('will be shut down, as it cannot live-migrate'));
  return obstacle(
    'warn',
    'external',
    vm,
    because('may be deleted undrained by its own controller, as it cannot live-migrate'),
  );
}

/** A VM that simply migrates is no obstacle. */
export async function judgeVms(reading: DrainReading, node: string): Promise<VmObstacle[]> {
  const [instances, clusterStrategy] = await Promise.all([reading.instancesOn(node), reading.clusterStrategy()]);
  const answers = await Promise.all(instances.map((vm) => judgeVm(reading, node, vm, clusterStrategy)));
  return answers.filter((answer) => answer !== undefined);
}
