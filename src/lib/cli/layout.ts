// Turns a view into the lines for one stream.
import CliTable from 'cli-table3';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { memoize } from '../base/collections.ts';
import { type Block, isPlainAscii, joined, strong, type Table, type Text } from '../report/text.ts';
import { paint } from './paint.ts';

const GAP = 2;
const NARROWEST_WRAPPED_COLUMN = 24;
const BORDER_PARTS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle';
const NO_BORDERS = Object.fromEntries(BORDER_PARTS.split(' ').map((part) => [part, '']));
// eslint-disable-next-line no-control-regex
const COLOUR_CODE = /\x1b\[\d+m/g;

export interface Surface {
  colour: boolean;
  /** Undefined for a pipe or file, where nothing is wrapped. */
  columns: number | undefined;
}

function widthOf(text: string): number {
  const visible = text.includes('\x1b') ? text.replace(COLOUR_CODE, '') : text;
  return isPlainAscii(visible) ? visible.length : stringWidth(visible);
}

/** A line that is too long continues under its own indent. Words stay whole, so that names can be copied. */
function layOutLine(text: Text, { colour, columns }: Surface): string {
  const line = paint(text, colour);
  if (!columns || widthOf(line) <= columns) return line;
  const indent = /^ */.exec(line)?.[0] ?? '';
  const room = Math.max(columns - indent.length - GAP, NARROWEST_WRAPPED_COLUMN);
  return indent + wrapAnsi(line.slice(indent.length), room).replaceAll('\n', `\n${indent}${' '.repeat(GAP)}`);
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
 * cli-table3 takes seconds over thousands of rows. But where a row's texts go depends only on its shape: the widths of
 * its cells, and the lines of its last. So it lays out each shape once, and this is the space that it put around them.
 */
function spacingOf(shape: string, colWidths: readonly number[]): string[] {
  const [lastLines = 0, ...cellWidths] = shape.split(',').map(Number);
  const row = new CliTable({
    chars: NO_BORDERS,
    colWidths: [...colWidths],
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': GAP },
  });
  row.push([...cellWidths.map((width) => '#'.repeat(width)), Array(lastLines).fill('#').join('\n')]);
  return row
    .toString()
    .split(/#+/)
    .map((space) => space.replace(/ +(?=\n)/, ''));
}

function layOutTable(table: Table, surface: Surface): string[] {
  const rows = [table.head.map(strong), ...table.rows].map((row) => row.map((cell) => paint(cell, surface.colour)));
  const widths = table.head.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 1),
  );
  const lastWidth = widths.pop() ?? 0;
  const room = (surface.columns ?? Infinity) - widths.reduce((sum, width) => sum + width + GAP, 0);
  if (room < Math.min(lastWidth, NARROWEST_WRAPPED_COLUMN)) return stack(table, surface);
  const colWidths = [...widths, Math.min(lastWidth, room)].map((width) => width + GAP);
  const spacing = memoize((shape: string) => spacingOf(shape, colWidths));
  const wrapped = memoize((text: string) => wrapAnsi(text, room, { hard: true }).split('\n'));

  return rows.map((row) => {
    const cells = widths.map((_, column) => row[column] ?? '');
    const cellWidths = cells.map(widthOf);
    const last = row[widths.length] ?? '';
    const lastLines = widthOf(last) > room ? wrapped(last) : [last];
    const spaces = spacing([lastLines.length, ...cellWidths].join());
    const texts = [...cells.filter((_, column) => cellWidths[column]), ...lastLines];
    return texts.reduce((line, text, index) => `${line}${spaces[index] ?? ''}${text}`, '').trimEnd();
  });
}

function layOutBlock(block: Block, surface: Surface): string | string[] {
  if (typeof block === 'object' && 'rows' in block) return layOutTable(block, surface);
  if (typeof block === 'object' && 'unbroken' in block) return paint(block.unbroken, surface.colour);
  return layOutLine(block, surface);
}

export function layOut(blocks: readonly Block[], surface: Surface): string {
  const lines = blocks.flatMap((block) => layOutBlock(block, surface));
  return lines.map((line) => `${line}\n`).join('');
}
