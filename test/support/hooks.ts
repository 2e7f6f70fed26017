// One sandbox serves each process of a test run. It starts with the first suite that asks for it.
import fc from 'fast-check';
import { findPrograms, findTmux } from './programs.ts';
import { exitOnSignals } from './run-main.ts';
import { Sandbox } from './sandbox.ts';

const sandbox = new Sandbox();
let started;

exitOnSignals();
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20260901) });

/** Call it inside `describe`. Each test then starts with `await sandbox.reset(objects)`. */
export function useSandbox() {
  before('start the control plane', async function () {
    // The first run installs the programs.
    this.timeout(15 * 60_000);
    await (started ??= sandbox.start());
  });
  return sandbox;
}

/** Ahead of the workers, which would each install the programs into the same folder. */
export async function mochaGlobalSetup() {
  if (!process.argv.includes('--parallel')) return;
  await findPrograms();
  findTmux();
}

// A worker's own sandbox stops when that process exits.
export const mochaGlobalTeardown = () => sandbox.stop();
