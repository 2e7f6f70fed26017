// Tables that the status and the wait share.
import { count } from '../../../base/words.ts';
import type { StorageNode } from '../../../linstor/nodes.ts';
import type { FaultyReplica } from '../../../linstor/replicas.ts';
import { bad, type Block, dim, good, table, type Text } from '../../text.ts';

export function yesOrNo(value: boolean): Text {
  return value ? good('yes') : bad('no');
}

export function nodesTable(nodes: readonly StorageNode[]): Block[] {
  const rows = nodes.map(({ name, online, expected, state }) => [
    name,
    yesOrNo(online),
    expected ? 'yes' : 'no',
    state,
  ]);
  return rows.length ? [table(['NODE', 'ONLINE', 'EXPECTED', 'STATE'], rows)] : [];
}

export function faultyTable(faulty: readonly FaultyReplica[], most = Infinity): Block[] {
  const rows = faulty.slice(0, most).map(({ resource, node, state }) => [resource, node, bad(state)]);
  const rest = faulty.length - rows.length;
  return [
    ...(rows.length ? [table(['FAULTY REPLICA', 'NODE', 'STATE'], rows)] : []),
    ...(rest ? [dim(`… and ${count(rest, 'more faulty replica')} (-o wide lists all)`)] : []),
  ];
}
