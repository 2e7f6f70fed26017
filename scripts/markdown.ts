// What the generated pages share.
import { writeFileSync } from 'node:fs';

/** Outside code spans, `<name>` would be taken for HTML and a pair of `$` for a formula. */
export const prose = (text = '') =>
  text.replace(/`[^`]*`|[<$*]/g, (match) => (match.length > 1 ? match : `\\${match}`));

export const code = (text) => `\`${text}\``;

export const fenced = (text, language = 'sh') => `\`\`\`${language}\n${text}\n\`\`\``;

export function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return rows.length ? [head, head.map(() => '---'), ...rows].map(line).join('\n') : undefined;
}

export function writePage(name, parts) {
  writeFileSync(new URL(`../docs/reference/${name}`, import.meta.url), `${parts.filter(Boolean).join('\n\n')}\n`);
}
