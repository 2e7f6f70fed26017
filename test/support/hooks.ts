// One sandbox serves the whole test run. It starts with the first suite that asks for it.
import fc from 'fast-check';
import { Sandbox } from './sandbox.ts';

const sandbox = new Sandbox();
let started;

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

export const mochaHooks = { afterAll: () => sandbox.stop() };
