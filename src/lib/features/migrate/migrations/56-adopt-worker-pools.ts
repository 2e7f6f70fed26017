// Worker pools move from their cluster's release (the parent) to one release each (the child). Helm prunes what the new
// parent chart no longer renders unless it is pinned, and a pruned MachineDeployment takes every worker VM with it.
import { joinPlans, type Plan, planEach } from '../../../operation/plan.ts';
import { idOf, type Observed } from '../../../kube/objects.ts';
import type { Migration } from '../migration.ts';
import { clusterNameOf, misnamedCluster } from './clusters.ts';
import { pin, warning } from './common.ts';
import { PIN_REASON, planPool } from './worker-pools/adopt.ts';
import { hasMalformedPools, poolsOf } from './worker-pools/pools.ts';
import { readWorkers } from './worker-pools/read.ts';
import { undoneDeployments } from './worker-pools/undone.ts';

function parentWarnings(parents: readonly Observed[]): Plan {
  return planEach(parents, (parent) => {
    if (!clusterNameOf(parent)) return misnamedCluster(parent);
    const message =
      'its nodeGroups is no map, so its pools are only pinned and run on under no release; correct the value';
    return hasMalformedPools(parent) ? warning('not-adoptable', parent, message) : {};
  });
}

export default {
  async plan({ reader, skipBlocked }) {
    const workers = await readWorkers(reader);
    const pools = workers.parents.flatMap((parent) => poolsOf(parent, workers));
    return joinPlans([parentWarnings(workers.parents), ...pools.map((pool) => planPool(pool, workers, skipBlocked))]);
  },

  async findUndone({ reader }) {
    return undoneDeployments(await readWorkers(reader)).map(({ deployment }) => idOf(deployment));
  },

  // A full late run would bring back deleted pools, and give md0 to every new cluster.
  async planRepair({ reader, skipBlocked }) {
    const workers = await readWorkers(reader);
    return joinPlans(
      undoneDeployments(workers).map(({ deployment, pool }) =>
        pool
          ? planPool(pool, workers, skipBlocked)
          : planEach([deployment], (current) => ({ changes: pin(current, PIN_REASON) })),
      ),
    );
  },
} satisfies Migration;
