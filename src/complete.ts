import { readFileSync } from 'node:fs';
import type { Manifest } from './lib/cli/catalog.ts';
import { complete } from './lib/cli/completion.ts';

/** `root` is the folder that has oclif.manifest.json. */
export function main(argv: readonly string[], root: URL): void {
  const manifest = JSON.parse(readFileSync(new URL('oclif.manifest.json', root), 'utf8')) as Manifest;
  process.stdout.write(`${complete(argv, manifest).join('\n')}\n`);
}
