import { attempt } from '../../base/errors.ts';
import type { ReadableCluster } from '../../kube/cluster.ts';
import { type Results, runChecks, type RunOptions } from '../run.ts';
import { barePods } from './bare-pods.ts';
import { budgets } from './budgets.ts';
import { type NodeCheck, NodeContext, NoSuchNode } from './context.ts';
import { node } from './node.ts';
import { peers } from './peers.ts';
import { quorum } from './quorum.ts';
import { replicas } from './replicas.ts';
import { vms } from './vms.ts';

export const NODE_CHECKS: readonly NodeCheck[] = [node, quorum, peers, budgets, barePods, vms, replicas];

export interface NodeReport extends Results {
  context: string | null;
  node: string;
}

export async function checkNode(cluster: ReadableCluster, name: string, options: RunOptions): Promise<NodeReport> {
  const context = new NodeContext(cluster, name);
  const nodes = await attempt(context.nodes());
  if (!nodes.ok && nodes.error instanceof NoSuchNode) throw nodes.error;
  const results = await runChecks(NODE_CHECKS, context, options);
  // A mistyped name has no pods or VMs, so it would pass every check that does not read the nodes.
  if (!nodes.ok && results.verdict !== 'unknown') throw nodes.error;
  return { context: cluster.identity.context ?? null, node: name, ...results };
}
