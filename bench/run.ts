// npm run bench [-- SCENARIO...] [--tenants N] [--latency MS]: see docs/performance.md.
import { parseArgs } from 'node:util';
import { runMain } from '../test/support/run-main.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { diffLine } from './diff.ts';
import { measureFleet } from './fleet.ts';
import { FLEETS } from './fleets.ts';
import { snapshotLine } from './snapshot.ts';
import { measureStartUp } from './start-up.ts';
import { measureWait } from './wait.ts';
import { measureWaves } from './waves.ts';

const SCENARIOS = ['start-up', ...Object.keys(FLEETS), 'snapshot', 'diff', 'wait', 'waves'];

function readOptions() {
  const options = { tenants: { type: 'string', default: '100' }, latency: { type: 'string', default: '20' } };
  const { values, positionals } = parseArgs({ allowPositionals: true, options });
  const unknown = positionals.find((name) => !SCENARIOS.includes(name));
  if (unknown) throw new Error(`There is no scenario "${unknown}". Choose from: ${SCENARIOS.join(', ')}.`);
  if (!/^[1-9]\d*$/.test(values.tenants)) throw new Error('--tenants must be a whole number above zero.');
  if (!/^\d+$/.test(values.latency)) throw new Error('--latency must be a whole number of milliseconds.');
  const scenarios = positionals.length ? positionals : SCENARIOS;
  return { scenarios, tenants: Number(values.tenants), latencyMs: Number(values.latency) };
}

async function startUpLine(sandbox) {
  const [ours, kubectl, floor] = await measureStartUp(sandbox, 'kubectl-cozy migrate status', 'kubectl get ns');
  return `migrate status ${ours.toFixed(0)} ms of CPU, kubectl get ns ${kubectl.toFixed(0)} ms, ratio ${(ours / kubectl).toFixed(2)}, floor ${floor.toFixed(0)} ms`;
}

function comparison({ plugin, floor }, options) {
  const cost = ({ seconds, requests }) => `${seconds.toFixed(1)} s in ${requests.length} requests`;
  const ratio = (plugin.seconds / floor.seconds).toFixed(2);
  return `${options.tenants} tenants, ${cost(plugin)}, floor ${cost(floor)}, ratio ${ratio}, ${plugin.cpuSeconds.toFixed(1)} s of CPU, peak ${plugin.peakMiB.toFixed(0)} MiB`;
}

async function fleetLine(sandbox, fleet, options) {
  return comparison(await measureFleet(sandbox, fleet, options), options);
}

async function wavesLine(sandbox, options) {
  const measured = await measureWaves(sandbox, options);
  const { heldSeconds, floor, idle, soakSeconds } = measured;
  const held = `holding and releasing alone ${heldSeconds.toFixed(1)} s, ratio ${(heldSeconds / floor.seconds).toFixed(2)}`;
  return `${comparison(measured, options)}; ${held}; ${idle} requests in ${soakSeconds} s of a soak`;
}

async function waitLine(sandbox, options) {
  const { releases, first, idle, idleSeconds, rest } = await measureWait(sandbox, options);
  return `${releases} blocked releases, ${first} requests for the first reading, ${idle} in the next ${idleSeconds} s, ${rest} while all recover`;
}

async function main() {
  const options = readOptions();
  for (const name of options.scenarios) {
    // A control plane for each, so that none inherits the memory and caches of the last.
    const sandbox = await new Sandbox().start();
    const own = { 'start-up': startUpLine, snapshot: snapshotLine, diff: diffLine, wait: waitLine, waves: wavesLine }[
      name
    ];
    console.log(`${name}: ${await (own ? own(sandbox, options) : fleetLine(sandbox, FLEETS[name], options))}`);
    sandbox.stop();
  }
}

await runMain(main);
