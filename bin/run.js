#!/usr/bin/env node
// CommonJS, by the package.json in this folder: starting Node's loader of ES modules would add to every run.
const { existsSync } = require('node:fs');
const path = require('node:path');

// For a large cluster. V8 lets the heap grow to four times what is in use, and spends more on inlining than a run of
// seconds gains from it. These are set late, since Node.js rejects all saved bytecode, its own too, once a flag has changed.
const V8_FLAGS = '--heap-growing-percent=30 --no-turbo-inlining';
setTimeout(() => require('node:v8').setFlagsFromString(V8_FLAGS), 500).unref();

const root = path.dirname(__dirname);
if (existsSync(path.join(root, 'dist/load.cjs'))) {
  require('../dist/load.cjs').bundle.main(process.argv.slice(2), root);
} else {
  process.stderr.write('Error: kubectl cozy is not built.\nNext: run `npm ci` in its folder.\n');
  process.exitCode = 1;
}
