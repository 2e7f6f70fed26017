// Times one command on a large cluster, and then the floor on a fresh copy of that cluster.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import { groupBy, range } from '../src/lib/base/collections.ts';
import { PLUGIN } from '../test/support/sandbox.ts';

const FLOOR = fileURLToPath(new URL('floor.js', import.meta.url));
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
const READING_ROUNDS = 7;
const BOOKKEEPING = /kubectl-cozy\/bookkeeping|\/kubectl-cozy-|selfsubjectreviews/;

export async function load(sandbox, fleet, tenants) {
  await sandbox.reset(fleet.platform, { serve: fleet.lists });
  await pLimit(4).map(range(0, tenants), (index) => sandbox.store.create(...fleet.tenant(`tenant-${index}`, index)));
  // The first client to list after loading waits for the server to catch up.
  await runFloor(sandbox, [listsOf(sandbox, fleet)], 0);
}

export async function timed(sandbox, args, latencyMs, exit = 0) {
  const env = { USAGE_FILE: sandbox.write('usage.json', '') };
  sandbox.proxy.clear();
  sandbox.proxy.latencyMs = latencyMs;
  const started = performance.now();
  const result = await sandbox.run('node', ['--import', new URL('usage.js', import.meta.url).href, ...args], { env });
  const seconds = (performance.now() - started) / 1000;
  if (result.exit !== exit) throw new Error(`${args.join(' ')} ended with ${result.exit}:\n${result.stderr}`);
  const { requests } = sandbox.proxy;
  sandbox.proxy.clear();
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(env.USAGE_FILE, 'utf8'));
  return { result, seconds, requests, peakMiB: maxRSS / 1024, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 };
}

/** The same write, without the preconditions that tie it to the first copy of the cluster. */
export function unguarded({ line, body }) {
  const [method, url] = line.split(' ');
  const sent = JSON.parse(body);
  for (const guard of ['uid', 'resourceVersion']) delete sent.metadata?.[guard];
  return { method, url, body: method === 'DELETE' ? '' : JSON.stringify(sent) };
}

function listsOf(sandbox, fleet) {
  return fleet.lists.map((kind) => [
    {
      method: 'GET',
      url: `${sandbox.store.pathOf(kind)}?limit=500`,
      accept: kind === 'Secret' ? METADATA_ONLY : undefined,
    },
  ]);
}

/** One list of each kind, the Helm records that the plugin fetched, then its writes, with each stamp on its own. */
function floorPhases(sandbox, fleet, requests) {
  const records = requests.filter(({ line }) => /^GET .*\/secrets\/./.test(line));
  const writes = requests.filter(({ line, body }) => !/^(GET|TRY) /.test(line) && !BOOKKEEPING.test(line + body));
  const phases = [[]];
  for (const write of writes.map(unguarded)) {
    if (write.url.endsWith('/cozystack-version')) phases.push([write], []);
    else phases.at(-1).push(write);
  }
  const chains = (phase) => [...groupBy(phase, (write) => (write.method === 'POST' ? write : write.url)).values()];
  return [listsOf(sandbox, fleet), records.map(({ url }) => [{ method: 'GET', url }]), ...phases.map(chains)];
}

export function runFloor(sandbox, phases, latencyMs) {
  const job = { ...sandbox.proxy.access, phases };
  return timed(sandbox, [FLOOR, sandbox.write('floor.json', job)], latencyMs);
}

async function measureRound(sandbox, fleet, { tenants, latencyMs }) {
  const plugin = await timed(sandbox, [PLUGIN, ...fleet.command.split(' ')], latencyMs);
  await fleet.check(plugin.result.json, tenants, sandbox);
  const phases = floorPhases(sandbox, fleet, plugin.requests);
  const wrote = phases.flat(2).some(({ method }) => method !== 'GET');
  if (wrote) await load(sandbox, fleet, tenants);
  return { plugin, floor: await runFloor(sandbox, phases, latencyMs), wrote };
}

const median = (runs) => runs.toSorted((a, b) => a.seconds - b.seconds)[(runs.length - 1) / 2];

export async function measureFleet(sandbox, fleet, options) {
  await load(sandbox, fleet, options.tenants);
  const rounds = [await measureRound(sandbox, fleet, options)];
  // The server's time for the same long list varies threefold, and a round that only reads is cheap to repeat.
  while (!rounds[0].wrote && rounds.length < READING_ROUNDS) rounds.push(await measureRound(sandbox, fleet, options));
  return { plugin: median(rounds.map(({ plugin }) => plugin)), floor: median(rounds.map(({ floor }) => floor)) };
}
