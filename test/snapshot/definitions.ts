// Prints the kinds and read-only commands that the source defines. It is a program because tests define some of their own.
import { readdirSync, readFileSync } from 'node:fs';
import { FixedCommand } from '../../src/lib/kube/exec.ts';
import { definedKinds } from '../../src/lib/kube/kinds.ts';
import { groupKindOf } from '../../src/lib/kube/objects.ts';

const source = new URL('../../src/', import.meta.url);
for (const name of readdirSync(source, { recursive: true }).filter((file) => file.endsWith('.ts'))) {
  const file = new URL(name, source);
  if (/\bdefineKind\b|FixedCommand\.of\b/.test(readFileSync(file, 'utf8'))) await import(file);
}
const fixed = FixedCommand.all.map(({ command }) => `${command.container}: ${command.words.join(' ')}`);
console.log(JSON.stringify({ kinds: definedKinds().map(groupKindOf), fixed }));
