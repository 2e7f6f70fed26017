// Turns a view into the lines for one stream.
import CliTable from 'cli-table3';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { type Block, paint, strong, type Table, type Text } from './text.ts';

const GAP = 2;
const NARROWEST_WRAPPED_COLUMN = 24;
// cli-table3 takes quadratic time in the number of rows, so it gets a long table in slices.
const ROWS_PER_SLICE = 25;
const BORDER_PARTS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid middle';
const NO_BORDERS = Object.fromEntries(BORDER_PARTS.split(' ').map((part) => [part, '']));

export interface Surface {
  colour: boolean;
  /** Undefined for a pipe or file, where nothing is wrapped. */
  columns: number | undefined;
}

function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

function wrap(text: string, width: number): string {
  return widthOf(text) > width ? wrapAnsi(text, width, { hard: true }) : text;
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
      ['  ', cells.map((cell, index) => [index ? ', ' : '', `${head[index + 1]?.toLowerCase() ?? ''}: `, cell])],
      surface,
    ),
  ]);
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

  const slices: string[] = [];
  for (let start = 0; start < rows.length; start += ROWS_PER_SLICE) {
    const slice = new CliTable({
      chars: NO_BORDERS,
      colWidths,
      style: { head: [], border: [], 'padding-left': 0, 'padding-right': GAP },
    });
    for (const row of rows.slice(start, start + ROWS_PER_SLICE)) {
      slice.push(row.map((cell, column) => (column === widths.length ? wrap(cell, room) : cell)));
    }
    slices.push(
      slice
        .toString()
        .split('\n')
        .map((line) => line.trimEnd())
        .join('\n'),
    );
  }
  return slices;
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
