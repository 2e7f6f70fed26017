// Trees as data. How their lines are drawn is up to the format.
import type { Text } from './text.ts';

export interface Branch {
  label: Text;
  /** Further lines about it, above its branches. */
  notes?: readonly Text[];
  branches?: readonly Branch[];
}

/** It hangs from the line above it. */
export interface Tree {
  tree: readonly Branch[];
  indent: string;
}

export interface TreeRow {
  branch: Branch;
  depth: number;
  /** No sibling follows it. */
  last: boolean;
}

export function tree(branches: readonly Branch[], indent = '  '): Tree {
  return { tree: branches, indent };
}

/** Top to bottom, and without recursion: a chain may be long. */
export function rowsOf({ tree: top }: Tree): TreeRow[] {
  const rows: TreeRow[] = [];
  const stack: TreeRow[] = [];
  const push = (branches: readonly Branch[], depth: number) => {
    for (const [fromEnd, branch] of branches.toReversed().entries()) stack.push({ branch, depth, last: !fromEnd });
  };
  push(top, 0);
  for (let row = stack.pop(); row; row = stack.pop()) {
    rows.push(row);
    push(row.branch.branches ?? [], row.depth + 1);
  }
  return rows;
}
