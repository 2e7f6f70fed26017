#!/usr/bin/env node
import { existsSync } from 'node:fs';

const bundle = new URL('../dist/main.js', import.meta.url);
if (existsSync(bundle)) {
  const { main } = await import(bundle.href);
  await main(process.argv.slice(2), new URL('..', import.meta.url));
} else {
  process.stderr.write('Error: kubectl cozy is not built.\nNext: run `npm ci` in its folder.\n');
  process.exitCode = 1;
}
