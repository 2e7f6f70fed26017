import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { Manifest } from './lib/cli/catalog.ts';
import { complete } from './lib/cli/completion.ts';

/** `root` is the folder that has oclif.manifest.json. */
export function main(argv: readonly string[], root: string): void {
  const manifest = JSON.parse(readFileSync(path.join(root, 'oclif.manifest.json'), 'utf8')) as Manifest;
  process.stdout.write(`${complete(argv, manifest).join('\n')}\n`);
}
