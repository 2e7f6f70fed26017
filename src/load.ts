// Runs the bundle with the bytecode that the build saved. Compiling it anew takes a third of a short command's time.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Script } from 'node:vm';
import type { main } from './main.ts';

interface Bundle {
  main: typeof main;
  /** By path under src/commands, without the extension. */
  commands: Record<string, () => unknown>;
}

// V8's own check misses some other builds of the same version, on which foreign bytecode can crash.
const nodeBuild = [process.version, process.platform, process.arch, statSync(process.execPath).size].join('-');
const bytecodeFile = path.join(__dirname, `bundle-${nodeBuild}.bytecode`);
const filename = path.join(__dirname, 'bundle.js');
const cachedData = existsSync(bytecodeFile) ? readFileSync(bytecodeFile) : undefined;
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });

/** The file is one function expression, in ASCII: see scripts/build.js. */
export const bundle = (script.runInThisContext() as (load: NodeJS.Require) => Bundle)(require);

/** Saves what has been compiled so far. */
export function saveBytecode(): void {
  writeFileSync(bytecodeFile, script.createCachedData());
}
