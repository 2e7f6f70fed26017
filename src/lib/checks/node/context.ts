import { once } from '../../base/collections.ts';
import { Failure } from '../../base/errors.ts';
import { someOf } from '../../base/words.ts';
import type { ReadableCluster } from '../../kube/cluster.ts';
import { Node, Pod } from '../../kube/kinds.ts';
import { isCordoned } from '../../kube/nodes.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { list, type Reader } from '../../kube/reader.ts';
import type { Check } from '../check.ts';
import { SharedReader } from '../shared-reader.ts';
import { isReady } from '../../health/status.ts';

export type NodeCheck = Check<NodeContext>;

export class NoSuchNode extends Failure {}

/** What the checks of one node share. Each read is made once, when the first of them asks. */
export class NodeContext {
  readonly reader: Reader;

  constructor(
    readonly cluster: ReadableCluster,
    readonly name: string,
  ) {
    this.reader = new SharedReader(cluster.reader);
  }

  readonly pods = once(() => list(this.reader, Pod, { fields: { 'spec.nodeName': this.name } }));

  readonly nodes = once(async (): Promise<{ node: KubeObject; others: KubeObject[] }> => {
    const all = await list(this.reader, Node);
    const node = all.find(({ metadata }) => metadata.name === this.name);
    if (node) return { node, others: all.filter((other) => other !== node) };
    const names = all.map(({ metadata }) => metadata.name);
    throw new NoSuchNode(`Node ${this.name} does not exist`, {
      next: names.length ? `This cluster has ${someOf(names, 10)}.` : 'This cluster has no nodes: check the context.',
    });
  });

  /** The names of the other nodes that can take work: Ready and not cordoned. */
  async destinations(): Promise<Set<string>> {
    const { others } = await this.nodes();
    return new Set(others.filter((node) => isReady(node) && !isCordoned(node)).map(({ metadata }) => metadata.name));
  }
}
