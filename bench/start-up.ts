// The CPU time of a short command, beside kubectl's and that of a bare Node.js client.
import { fileURLToPath } from 'node:url';
import { operator, stamp } from '../test/support/objects.ts';
import { platformRelease } from '../test/support/sample-cozystack.ts';

const FLOOR = fileURLToPath(new URL('start-up-floor.cjs', import.meta.url));
const ROUNDS = 7;
const RUNS_IN_A_ROUND = 10;

/** The second line of the shell's `times` has the user and system time of its children. */
async function cpuMs(sandbox, commandLine, env) {
  const script = `${`${commandLine} >/dev/null; `.repeat(RUNS_IN_A_ROUND)}times`;
  const { exit, stdout, stderr } = await sandbox.run('sh', ['-ec', script], { env });
  if (exit !== 0) throw new Error(`${commandLine} failed:\n${stderr}`);
  const times = [...stdout.split('\n')[1].matchAll(/(\d+)m([\d.]+)s/g)];
  return times.reduce((sum, [, minutes, seconds]) => sum + minutes * 60_000 + seconds * 1000, 0) / RUNS_IN_A_ROUND;
}

/** The command line that sends what `command` sends. */
async function floorOf(sandbox, command) {
  const { proxy } = sandbox;
  proxy.clear();
  await sandbox.run('sh', ['-ec', command]);
  const urls = proxy.requests.map(({ url }) => url);
  return `node '${FLOOR}' '${sandbox.write('floor.json', { ...proxy.access, urls })}'`;
}

/** The medians of `ours`, `theirs` and the floor. They take turns, so that a busy moment does not fall on one alone. */
export async function measureStartUp(sandbox, ours, theirs) {
  await sandbox.reset([stamp(46), operator('v1.6.2'), platformRelease()]);
  // As people have it: YAML, with the certificate inside.
  const { stdout } = await sandbox.run('kubectl', 'config view --raw --flatten');
  const env = { KUBECONFIG: sandbox.write('kubeconfig', stdout) };
  const commandLines = [ours, theirs, await floorOf(sandbox, ours)];
  const samples = commandLines.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, line] of commandLines.entries()) samples[index].push(await cpuMs(sandbox, line, env));
  }
  return samples.map((each) => each.sort((a, b) => a - b)[(ROUNDS - 1) / 2]);
}
