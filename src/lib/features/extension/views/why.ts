import { count } from '../../../base/words.ts';
import { type Graph, type Root, type Waiters, waitersIn } from '../roots.ts';
import { describeSelection, type Selection } from '../selection.ts';
import type { Diagnosis, Explained } from '../why.ts';
import type { Unread } from '../../../health/unread.ts';
import { bad, type Block, dim, good, joined, nextStepView, sections, strong, type Text } from '../../../report/text.ts';
import { cutList, leftOut } from '../../../report/findings-view.ts';
import { adviceFor } from './advice.ts';
import { inToneOf, tally, detailOf } from './words.ts';

const MOST_ROOTS = 20;
const MOST_LIVE_ROOTS = 5;
const DEEPEST_INDENT = 60;

interface Branch {
  id: string;
  /** The lines that lead to it, and those that go on past it. */
  lead: string;
  indent: string;
}

/** Each victim once, below the nearest thing that it waits for. */
function branchesOf({ id, members = [id] }: Root, waiters: Waiters): Branch[] {
  const childrenOf = new Map<string, string[]>();
  const placed = new Set(members);
  const ownMembers = new Set(members);
  for (const target of placed) {
    const parent = ownMembers.has(target) ? id : target;
    const children = childrenOf.get(parent) ?? [];
    childrenOf.set(parent, children);
    for (const waiter of waiters(target)) {
      if (!placed.has(waiter)) children.push(waiter);
      placed.add(waiter);
    }
  }
  const below = (parent: string, indent: string): Branch[] =>
    (childrenOf.get(parent) ?? []).toReversed().map((child, fromEnd) => ({
      id: child,
      lead: indent + (fromEnd ? '├─ ' : '└─ '),
      indent: indent.length > DEEPEST_INDENT ? indent : indent + (fromEnd ? '│  ' : '   '),
    }));
  const branches: Branch[] = [];
  const stack = below(id, '  ');
  for (let branch = stack.pop(); branch; branch = stack.pop()) {
    branches.push(branch);
    for (const child of below(branch.id, branch.indent)) stack.push(child);
  }
  return branches;
}

function headline({ id, cause, count: victims }: Root): Text {
  return [strong(id), '  ', inToneOf(cause), dim(`  blocks ${victims}`)];
}

function rootView(root: Root, graph: Graph, waiters: Waiters, wide: boolean): Block[] {
  const vertex = graph.get(root.id);
  if (!vertex) return [];
  const { extension } = vertex;
  const trouble = root.members
    ? `these wait for each other: ${root.members.join(', ')}`
    : extension && detailOf(extension);
  const message = trouble && root.message && !trouble.includes(root.message) ? dim(`Last report: ${root.message}`) : '';
  const victim = ({ id, lead }: Branch): Text => [dim(lead), id, dim(`  ${graph.get(id)?.cause ?? ''}`)];
  return [
    headline(root),
    ...[trouble ?? root.message, message].flatMap((line) => (line ? [['  ', line]] : [])),
    ...nextStepView(adviceFor(root, vertex), '  '),
    ...cutList(branchesOf(root, waiters), wide, victim),
  ];
}

export function whyView({ report, diagnosis }: Explained, selection: Selection, wide: boolean): Block[] {
  const { selected, graph, roots } = diagnosis;
  const [only] = selected.length === 1 ? selected : [];
  if (!selected.length) return report.healthy ? [`There is no ${describeSelection(selection)}.`] : [];
  if (report.healthy) return [good(only ? `${only.id} is healthy.` : `All ${selected.length} extensions are healthy.`)];
  const subject: Text = only
    ? [strong(only.id), ' is ', inToneOf(only.state)]
    : [strong(`${selected.length} extensions: `), tally(selected)];
  const waiters = waitersIn(graph);
  const shown = wide ? roots : roots.slice(0, MOST_ROOTS);
  return sections(
    [[subject, roots.length ? `. ${count(roots.length, 'root cause')}:` : ', of what could be read.']],
    ...shown.map((root) => rootView(root, graph, waiters, wide)),
    leftOut(roots.length - shown.length),
  );
}

/** The line that a wait keeps up to date. */
export function waitHeadline({ selected }: Diagnosis, unread: readonly Unread[], selection: Selection): Text {
  const trouble = unread.length ? bad(`cannot read ${unread.map(({ resource }) => resource).join(', ')}`) : '';
  if (!selected.length) return ['Waiting: ', trouble || `there is no ${describeSelection(selection)} yet`];
  const unhealthy = selected.filter(({ healthy }) => !healthy);
  const parts = [
    `${selected.length - unhealthy.length}/${selected.length} healthy`,
    unhealthy.length ? tally(unhealthy) : '',
    trouble,
  ];
  return ['Waiting: ', joined(parts.filter(Boolean), '; ')];
}

export function waitDetails({ roots }: Diagnosis): Block[] {
  const rest = roots.length - MOST_LIVE_ROOTS;
  const lines = [...roots.slice(0, MOST_LIVE_ROOTS).map(headline), ...(rest > 0 ? [dim(`… and ${rest} more`)] : [])];
  return lines.map((line) => ['  ', line]);
}
