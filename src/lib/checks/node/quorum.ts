// Assumes one etcd member on each control-plane node.
import { isControlPlane } from '../../kube/nodes.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { fail, judged, type Conclusion, passed, skipped, warn } from '../check.ts';
import { describe } from '../kubectl.ts';
import { isReady } from '../../health/status.ts';
import type { NodeCheck } from './context.ts';

export function judgeQuorum(node: KubeObject, others: readonly KubeObject[]): Conclusion {
  if (!isControlPlane(node)) return skipped('not a control-plane node');
  const members = others.filter(isControlPlane);
  const down = members.filter((member) => !isReady(member));
  const [total, left] = [members.length + 1, members.length - down.length];
  const tally = `${left} of ${total} control-plane nodes would be left`;
  if (left > total / 2) return passed(`${tally}, a majority`);
  const findings = down.length
    ? down.map((member) => fail('not-ready', member, `not Ready, so only ${tally}`, { kubectl: describe(member) }))
    : [warn('no-redundancy', node, `${tally}, which is no majority`)];
  return judged<'not-ready' | 'no-redundancy'>(findings, tally, {
    'not-ready': 'Without a majority etcd stops, and the API with it. Bring these nodes back first.',
    'no-redundancy': 'The API is down while this node is. Plan for that, or grow to three control-plane nodes.',
  });
}

export const quorum: NodeCheck = {
  id: 'quorum',
  async run(context) {
    const { node, others } = await context.nodes();
    return judgeQuorum(node, others);
  },
};
