// Worker pools move from their cluster's release (the parent) to one release each (the child). Helm prunes what the new
// parent chart no longer renders unless it is pinned, and a pruned MachineDeployment takes every worker VM with it.
import { indexBy, unique } from '../../base/collections.ts';
import { stringAt } from '../../base/json.ts';
import { isKept, ownerOf } from '../../helm/ownership.ts';
import { idOf, isDeleting, type Observed, placeOf } from '../../kube/objects.ts';
import { joinPlans, type Plan, planEach } from '../../operation/plan.ts';
import type { Migration } from '../migration.ts';
import { clusterNameOf, misnamedCluster } from './clusters.ts';
import { pin, warning } from './common.ts';
import { thenRecord } from './record.ts';
import { PIN_REASON, planPool } from './worker-pools/adopt.ts';
import { childPrefix, hasChild, hasMalformedPools, MALFORMED_POOLS, type Pool, poolsOf } from './worker-pools/pools.ts';
import { labelParent, readWorkers, type Workers } from './worker-pools/read.ts';
import { planUnadopted } from './worker-pools/unadopted.ts';

export interface Undone {
  deployment: Observed;
  /** Undefined if no pool declares it. */
  pool: Pool | undefined;
}

/** Past the stamp, parents keep their stale `nodeGroups`, so only live MachineDeployments say what is still to do. */
function undoneDeployments(workers: Workers): Undone[] {
  const parents = indexBy(workers.parents, ({ metadata }) => placeOf(metadata));
  return [...workers.deployments].flatMap(([place, deployment]) => {
    const { namespace } = deployment.metadata;
    const parent = parents.get(placeOf({ namespace, name: stringAt(deployment, 'spec', 'clusterName') ?? '' }));
    const cluster = parent && clusterNameOf(parent);
    if (!parent || !cluster || isDeleting(deployment)) return [];
    const owner = ownerOf(deployment) ?? '';
    const pool = poolsOf(parent, workers).find((declared) => declared.place === place);
    const wouldBePruned = !isKept(deployment) && !owner.startsWith(childPrefix(cluster));
    const lacksChild = pool?.settings !== undefined && owner === pool.childName && !hasChild(pool, workers);
    return wouldBePruned || lacksChild ? [{ deployment, pool }] : [];
  });
}

function parentWarnings(parents: readonly Observed[]): Plan {
  return planEach(parents, (parent) => {
    if (!clusterNameOf(parent)) return misnamedCluster(parent);
    return hasMalformedPools(parent) ? warning('not-adoptable', parent, MALFORMED_POOLS) : {};
  });
}

export default {
  async plan(context) {
    const { reader, skipBlocked } = context;
    const workers = await readWorkers(reader);
    const pools = workers.parents.flatMap((parent) => poolsOf(parent, workers));
    const work = [
      planEach(workers.parents, labelParent),
      joinPlans([parentWarnings(workers.parents), ...pools.map((pool) => planPool(pool, workers, skipBlocked))]),
    ];
    return thenRecord(work, await planUnadopted(context, workers), async (live) =>
      planUnadopted({ ...context, reader: live }, await readWorkers(live)),
    );
  },

  async findUndone({ reader }) {
    return undoneDeployments(await readWorkers(reader)).map(({ deployment }) => idOf(deployment));
  },

  // A full late run would bring back deleted pools, and give md0 to every new cluster.
  async planRepair({ reader, skipBlocked }) {
    const workers = await readWorkers(reader);
    const undone = undoneDeployments(workers);
    const pools = undone.map(({ deployment, pool }) =>
      pool
        ? planPool(pool, workers, skipBlocked)
        : planEach([deployment], (current) => ({ changes: pin(current, PIN_REASON) })),
    );
    return [planEach(unique(undone.flatMap(({ pool }) => pool?.parent ?? [])), labelParent), joinPlans(pools)];
  },
} satisfies Migration;
