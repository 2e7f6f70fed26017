import { groupBy, once } from '../../base/collections.ts';
import { stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { Pod, PodDisruptionBudget } from '../../kube/kinds.ts';
import { idOf, isDeleting, type KubeObject, labelOf } from '../../kube/objects.ts';
import { list } from '../../kube/reader.ts';
import { fail, judged, warn } from '../check.ts';
import { isReady } from '../../health/status.ts';
import type { NodeCheck, NodeContext } from './context.ts';
import { refusalToEvict, staysOnNode } from './eviction.ts';

const DATABASE = 'cnpg.io/cluster';

function databaseOf(pod: KubeObject): string | undefined {
  const name = labelOf(pod, DATABASE);
  return name && `${pod.metadata.namespace ?? ''}/${name}`;
}

/** A connection pooler carries its database's label too, but cannot take over. */
function canTakeOver(pod: KubeObject): boolean {
  return isReady(pod) && !isDeleting(pod) && labelOf(pod, 'cnpg.io/poolerName') === undefined;
}

/** The PostgreSQL clusters that have a standby on a node that stays. */
async function databasesWithStandby(context: NodeContext): Promise<Set<string>> {
  const nodes = await context.destinations();
  const databases = await context.reader.collect(Pod, { labels: { [DATABASE]: true } }, (pod) =>
    canTakeOver(pod) && nodes.has(stringAt(pod, 'spec', 'nodeName') ?? '') ? databaseOf(pod) : undefined,
  );
  return new Set(databases);
}

export const budgets: NodeCheck = {
  id: 'budgets',
  async run(context) {
    const [pods, all] = await Promise.all([context.pods(), list(context.reader, PodDisruptionBudget)]);
    const byNamespace = groupBy(all, ({ metadata }) => metadata.namespace);
    const withStandby = once(() => databasesWithStandby(context));

    async function judge(pod: KubeObject) {
      const { namespace } = pod.metadata;
      const refusal = refusalToEvict(pod, byNamespace.get(namespace) ?? []);
      if (!refusal) return undefined;
      const related = refusal.budgets.map(idOf);
      const isPrimary = refusal.reason === 'blocked' && labelOf(pod, 'cnpg.io/instanceRole') === 'primary';
      if (isPrimary && (await withStandby()).has(databaseOf(pod) ?? '')) {
        return warn('switchover', pod, 'is a PostgreSQL primary, and has a standby to switch to', { related });
      }
      const names = refusal.budgets.map(({ metadata }) => metadata.name).join(' ');
      const message = isPrimary
        ? 'is a PostgreSQL primary with no Ready standby on a node that stays'
        : refusal.message;
      return fail(refusal.reason, pod, message, { related, kubectl: `describe pdb ${names} -n ${namespace ?? ''}` });
    }

    // KubeVirt's own budgets allow nothing by design. The check `vms` judges those pods.
    const evicted = pods.filter((pod) => !staysOnNode(pod) && labelOf(pod, 'kubevirt.io') !== 'virt-launcher');
    return judged(await Promise.all(evicted.map(judge)), `${count(evicted.length, 'pod')} to evict, none held`, {
      blocked: 'The drain would wait for ever. Add or heal a replica on another node, or relax the budget.',
      'several-budgets': 'Narrow the selectors until one budget covers each pod.',
      switchover: 'CloudNativePG moves a primary once the node is cordoned. Allow the drain some minutes for that.',
    });
  },
};
