import { describeFinding, type Finding } from './finding.ts';
import { bad, type Block, commandBlock, dim, type Text, warn } from './text.ts';

const MOST_LISTED = 20;

/** The last line of a list that was cut short, if it was. */
export function leftOut(rest: number, indent = '  '): Text[] {
  return rest ? [[indent, dim(`… and ${rest} more (-o wide lists all)`)]] : [];
}

/** A line for each item, cut short unless the output is wide. */
export function cutList<T>(items: readonly T[], wide: boolean, line: (item: T) => Text, most = MOST_LISTED): Text[] {
  const shown = wide ? items : items.slice(0, most);
  return [...shown.map(line), ...leftOut(items.length - shown.length)];
}

export function warningsView(warnings: readonly Finding[], wide: boolean, indent = ''): Text[] {
  return cutList(warnings, wide, (warning) => [indent, warn('Warning: '), describeFinding(warning)]);
}

/** Never cut: each must be dealt with before anything can be done. */
export function blockersView(blockers: readonly Finding[]): Block[] {
  return blockers.flatMap((blocker) => [
    [bad(`Blocked (${blocker.reason}): `), describeFinding(blocker)],
    ...(blocker.commands ?? []).map((line) => commandBlock(line)),
  ]);
}

/** How every dry run ends. A real run names its blockers in its error instead. */
export function dryRunView(blockers: readonly Finding[] = []): Block[] {
  const refused = blockers.length ? ', and the real run would be refused' : '';
  return ['', ...blockersView(blockers), `Dry run: nothing was changed${refused}.`];
}
