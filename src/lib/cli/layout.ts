// Turns a view into the lines for one stream.
import { Chalk } from 'chalk';
import CliTable from 'cli-table3';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { memoize } from '../base/collections.ts';
import { maskText } from '../report/mask.ts';
import {
  type Block,
  dim,
  isPlainAscii,
  joined,
  NONE,
  rowsOf,
  strong,
  type Table,
  type Text,
  type Tree,
  withoutControls,
} from '../report/text.ts';
import { fitColumns, GAP, NARROWEST_WRAPPED_COLUMN } from './column-widths.ts';

const colours = new Chalk({ level: 1 });
const TONES = {
  good: colours.green,
  bad: colours.red,
  warn: colours.yellow,
  dim: colours.dim,
  strong: colours.bold,
  accent: colours.cyan,
};

function paint(text: Text, colour: boolean, mask: (text: string) => string = maskText): string {
  if (typeof text !== 'object') return withoutControls(mask(String(text)));
  if (!('tone' in text)) return text.map((part) => paint(part, colour, mask)).join('');
  return colour ? TONES[text.tone](paint(text.text, colour, mask)) : paint(text.text, colour, mask);
}

const BORDER_PARTS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle';
const NO_BORDERS = Object.fromEntries(BORDER_PARTS.split(' ').map((part) => [part, '']));
// eslint-disable-next-line no-control-regex
const COLOUR_CODE = /\x1b\[\d+m/g;
const DEEPEST_GUIDE = 45;
const SAYS_NEXT = /next\s*:/i;
const QUOTE = '> ';

export interface Surface {
  colour: boolean;
  /** Undefined for a pipe or file, where nothing is wrapped. */
  columns: number | undefined;
}

function visible(text: string): string {
  return text.includes('\x1b') ? text.replace(COLOUR_CODE, '') : text;
}

function widthOf(text: string): number {
  const shown = visible(text);
  return isPlainAscii(shown) ? shown.length : stringWidth(shown);
}

/** How `nextStepView` starts a line. */
function isOwnAdvice(text: Text): boolean {
  if (typeof text !== 'object') return false;
  if ('tone' in text) return text.text === 'Next: ';
  return isOwnAdvice(text.find((part) => typeof part !== 'string' || part.trim()) ?? '');
}

/** A line of a controller's message is marked as a quotation where it would start as our own advice does. */
function quoteAdvice(line: string): string {
  return SAYS_NEXT.test(line) && /^\s*next\s*:/i.test(visible(line)) ? line.replace(/^ */, `$&${QUOTE}`) : line;
}

function wrap(text: string, room: number, hard = false): string[] {
  const forQuote = SAYS_NEXT.test(text) ? QUOTE.length : 0;
  return wrapAnsi(text, room - forQuote, { hard }).split('\n');
}

/** A line that is too long continues under its own indent. Words stay whole, so that names can be copied. */
function layOutLine(text: Text, { colour, columns }: Surface): string {
  const isAdvice = isOwnAdvice(text);
  const line = isAdvice ? paint(text, colour) : quoteAdvice(paint(text, colour));
  if (!columns || widthOf(line) <= columns) return line;
  const indent = /^ */.exec(line)?.[0] ?? '';
  const room = Math.max(columns - indent.length - GAP, NARROWEST_WRAPPED_COLUMN);
  const [first = '', ...others] = wrap(line.slice(indent.length), room);
  return indent + [first, ...others.map(quoteAdvice)].join(`\n${indent}${' '.repeat(GAP)}`);
}

/** For a terminal with no room for the columns: each row as a short paragraph. */
function stack({ head, rows }: Table, surface: Surface): string[] {
  return rows.flatMap(([first = '', ...cells]) => [
    layOutLine(strong(first), surface),
    layOutLine(
      ['  ', joined(cells.map((cell, index) => [`${head[index + 1]?.toLowerCase() ?? ''}: `, cell]))],
      surface,
    ),
  ]);
}

/**
 * cli-table3 takes seconds over thousands of rows. But where a line's texts go depends only on its shape: the widths of
 * all its cells but the last. So it lays out each shape once, and this is the space that it put before each text.
 */
function spacingOf(shape: readonly number[], widths: readonly number[]): string[] {
  const row = new CliTable({
    chars: NO_BORDERS,
    colWidths: widths.slice(0, shape.length + 1).map((width) => width + GAP),
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': GAP },
  });
  row.push([...shape, 1].map((width) => '#'.repeat(width)));
  return row.toString().split(/#+/);
}

/** A row's lines, as cells. Text wraps in its column. After a name that is wider than that, the row goes on below. */
function linesOf(row: readonly string[], widths: readonly number[]): string[][] {
  const lines: string[][] = [];
  let top = 0;
  for (const [column, width] of widths.entries()) {
    const cell = quoteAdvice(row[column] ?? '');
    const parts = widthOf(cell) > width ? wrap(cell, width, column === widths.length - 1).map(quoteAdvice) : [cell];
    for (const [below, part] of parts.entries()) if (part) (lines[top + below] ??= [])[column] = part;
    if (parts.some((part) => widthOf(part) > width)) top += parts.length;
  }
  return Array.from(lines, (cells: (string | undefined)[] | undefined) =>
    Array.from(cells ?? [], (cell) => cell ?? ''),
  );
}

function layOutTable(table: Table, surface: Surface): string[] {
  const rows = [table.head.map(strong), ...table.rows].map((row) => row.map((cell) => paint(cell, surface.colour)));
  const columns = table.head.map((_, column) => rows.map((row) => visible(quoteAdvice(row[column] ?? ''))));
  const widths = fitColumns(columns, surface.columns ?? Infinity, widthOf);
  if (!widths) return stack(table, surface);
  const spacing = memoize((shape: readonly number[]) => spacingOf(shape, widths));
  const join = (cells: readonly string[]) => {
    const spaces = spacing(cells.slice(0, -1).map(widthOf));
    return cells
      .filter(widthOf)
      .reduce((line, text, index) => `${line}${spaces[index] ?? ''}${text}`, '')
      .trimEnd();
  };
  const leftOut = table.head[widths.length]?.toLowerCase();
  const below = (cell: Text | undefined) =>
    leftOut === undefined || !cell || cell === NONE ? [] : [layOutLine(['  ', dim(`${leftOut}: `), cell], surface)];
  return rows.flatMap((row, index) => [...linesOf(row, widths).map(join), ...below(table.rows[index - 1]?.at(-1))]);
}

/** A line that is too long goes on inside the lines that lead past it. */
function layOutTree(tree: Tree, { colour, columns = Infinity }: Surface): string[] {
  const guides = [tree.indent];
  return rowsOf(tree).flatMap(({ branch: { label, notes = [], branches = [] }, depth, last }) => {
    const above = guides[depth] ?? '';
    const inside = above.length > DEEPEST_GUIDE ? above : `${above}${last ? '   ' : '│  '}`;
    guides[depth + 1] = inside;
    const aside = `${inside}${branches.length ? '│ ' : '  '}`;
    const room = Math.max(columns - aside.length, NARROWEST_WRAPPED_COLUMN);
    return [label, ...notes]
      .map((text) => paint(text, colour))
      .flatMap((line) => (widthOf(line) > room ? wrap(line, room) : [line]).map(quoteAdvice))
      .map((line, index) => paint(dim(index ? aside : `${above}${last ? '└─ ' : '├─ '}`), colour) + line);
  });
}

function layOutBlock(block: Block, surface: Surface): string | string[] {
  if (typeof block === 'object' && 'rows' in block) return layOutTable(block, surface);
  if (typeof block === 'object' && 'tree' in block) return layOutTree(block, surface);
  // A command to paste stays whole: masked, it would do something else.
  if (typeof block === 'object' && 'unbroken' in block) return paint(block.unbroken, surface.colour, String);
  return layOutLine(block, surface);
}

export function layOut(blocks: readonly Block[], surface: Surface): string {
  const lines = blocks.flatMap((block) => layOutBlock(block, surface));
  return lines.map((line) => `${line}\n`).join('');
}
