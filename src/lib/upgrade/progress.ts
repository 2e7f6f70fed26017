// How far a plan has come, worked out from the nodes alone.
import { type NodeFacts, isBelow, selector } from './node.ts';
import type { GroupSpec, PlanSpec } from './plan/plan.ts';
import { dependenciesOf, wavesOf } from './plan/waves.ts';
import type { Version } from './version.ts';

export type NodeState =
  /** It has not been handed over. */
  | 'waiting'
  /** It has been handed over. */
  | 'pending'
  /** The executor is at work on it. */
  | 'upgrading'
  /** The executor has failed on it. */
  | 'error'
  /** It is kept out of SUC's reach. */
  | 'held'
  /** The executor says done, but the kubelet reports another version. */
  | 'unconfirmed'
  /** Its kubelet is at the target, and the executor has no work left on it. */
  | 'done';
export type Phase = 'Unknown' | 'Error' | 'Progressing' | 'Waiting' | 'Complete';

export interface Group extends GroupSpec {
  name: string;
  /** From 1. */
  wave: number;
  nodes: readonly NodeFacts[];
}

export interface GroupProgress extends Group {
  /** All that it depends on, directly or not, is complete. Only then may its nodes be handed over. */
  open: boolean;
  phase: Phase;
  status: string;
  members: readonly { node: NodeFacts; state: NodeState }[];
}

export interface RolloutProgress {
  groups: readonly GroupProgress[];
  ungrouped: readonly NodeFacts[];
  summary: string;
  finished: boolean;
}

/** What an executor says about the nodes. */
export interface NodeStates {
  stateOf(node: NodeFacts, group: Group): NodeState;
  /** Work goes on that no node shows, so no group is complete. */
  busy?: boolean;
  /** Why the run for the target has failed as a whole. The plan is then not finished, whatever the kubelets say. */
  failure?: string;
}

/** The groups with their nodes, by wave and then by name. */
export function placeNodes(specs: PlanSpec['groups'], nodes: readonly NodeFacts[]): Group[] {
  return wavesOf(dependenciesOf(specs)).flatMap((names, index) =>
    names.flatMap((name) => {
      const spec = specs[name];
      return spec ? [{ ...spec, name, wave: index + 1, nodes: nodes.filter(selector(spec.labels)) }] : [];
    }),
  );
}

export function namesIn({ members }: Pick<GroupProgress, 'members'>, ...states: NodeState[]): string[] {
  return members.filter(({ state }) => states.includes(state)).map(({ node }) => node.name);
}

function judge(members: GroupProgress['members'], open: boolean, busy = false): { phase: Phase; status: string } {
  const plain = (phase: Phase) => ({ phase, status: phase });
  if (!members.length) return plain('Unknown');
  if (!open && namesIn({ members }, 'waiting', 'held').length) return plain('Waiting');
  const failed = namesIn({ members }, 'error');
  if (failed.length) return { phase: 'Error', status: `Error: The nodes [${failed.join(' ')}] are reporting errors` };
  const done = namesIn({ members }, 'done').length;
  if (done === members.length && !busy) return plain('Complete');
  return { phase: 'Progressing', status: `Progressing: ${done}/${members.length} nodes upgraded` };
}

export function groupsIn({ groups }: Pick<RolloutProgress, 'groups'>, phase: Phase): GroupProgress[] {
  return groups.filter((group) => group.phase === phase);
}

function summarise(groups: readonly GroupProgress[]): string {
  const named = (phase: Phase) =>
    groupsIn({ groups }, phase)
      .map(({ name }) => name)
      .sort()
      .join(' ');
  if (named('Unknown')) return 'Unknown';
  if (named('Error')) return `Error: Some groups encountered errors [${named('Error')}]`;
  if (named('Progressing')) return `Progressing: Upgrading groups [${named('Progressing')}]`;
  return named('Waiting') ? 'Waiting' : 'Complete';
}

export function progressOf(
  placed: readonly Group[],
  nodes: readonly NodeFacts[],
  target: Version,
  states: NodeStates,
): RolloutProgress {
  // A group that is complete but closed is not in here, so it passes nothing on.
  const cleared = new Set<string>();
  const groups = placed.map((group): GroupProgress => {
    const open = (group.dependsOn ?? []).every((name) => cleared.has(name));
    const members = group.nodes.map((node) => ({ node, state: states.stateOf(node, group) }));
    const verdict = judge(members, open, states.busy);
    if (open && verdict.phase === 'Complete') cleared.add(group.name);
    return { ...group, open, members, ...verdict };
  });
  const grouped = new Set(placed.flatMap((group) => group.nodes));
  const ungrouped = nodes.filter((node) => !grouped.has(node));
  const empty = groupsIn({ groups }, 'Unknown').length;
  const complete = groupsIn({ groups }, 'Complete').length;
  const looksMistyped = empty > 0 && ungrouped.some((node) => isBelow(node, target));
  const finished = complete > 0 && complete + empty === groups.length && !looksMistyped && states.failure === undefined;
  return { groups, ungrouped, summary: summarise(groups), finished };
}
