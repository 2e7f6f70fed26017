import assert from 'node:assert/strict';
import { range } from '../../src/lib/base/collections.ts';
import { useSandbox } from '../support/hooks.ts';
import { openTerminal } from '../support/tmux.ts';
import { tenant } from './objects.ts';

const COMMAND = 'kubectl cozy workloads adopt-orphans --prune';
const acme = tenant('tenant-acme');
const objects = [
  acme.monitor('shop'),
  ...['a', 'b', 'c'].flatMap((name) => [acme.pod(name, 'shop'), acme.workload(`pod-${name}`, 'shop', { cpu: '1' })]),
  acme.workload('pod-x', 'shop', { cpu: '500m' }),
  acme.workload('pod-y', 'shop', { cpu: '2' }),
];

describe('choosing repairs in a terminal', () => {
  const sandbox = useSandbox();
  let terminal;
  afterEach(() => terminal?.close());
  const written = () => sandbox.proxy.writes.map((line) => line.replace(/ .*\//, ' ')).sort();

  it('makes exactly the repairs that are ticked, after showing their totals', async () => {
    await sandbox.reset(objects);
    terminal = openTerminal(sandbox, COMMAND);
    assert.match(await terminal.shows(/submit/), /◉ adopt +pod-c +bill unchanged\n ◯ DELETE pod-x +bill: cpu -0\.5/);
    terminal.press('Down', 'Space', 'Down', 'Down', 'Space', 'Enter');
    assert.match(await terminal.shows(/2 to adopt, 1 to delete\)\?/), /3 of 5\n[^]*tenant-acme +cpu +5\.5 +5 +-0\.5/);
    assert.deepEqual(written(), []);
    terminal.press('y', 'Enter');
    await terminal.shows(/\[exit 0\]/);
    assert.deepEqual(written(), ['DELETE pod-x', 'PATCH pod-a', 'PATCH pod-c']);
  });

  it('writes nothing on Ctrl-C, and leaves the terminal as it was', async () => {
    await sandbox.reset(objects);
    terminal = openTerminal(sandbox, `was=$(stty -g); ${COMMAND}; echo "ended with $?"; test "$was" = "$(stty -g)"`);
    await terminal.shows(/submit/);
    terminal.press('C-c');
    assert.match(await terminal.shows(/\[exit \d+\]/), /Nothing was changed\.\nended with 130\n\[exit 0\]/);
    assert.deepEqual(written(), []);
  });

  it('fits hundreds of repairs in a small window, by tenant, and writes nothing when refused', async () => {
    const tenants = range(10, 20).map((number) => tenant(`tenant-${number}`));
    await sandbox.reset(
      tenants.flatMap(({ workload }) => range(10, 30).map((number) => workload(`pod-${number}`, 'gone', { cpu: '1' }))),
    );
    terminal = openTerminal(sandbox, COMMAND, { columns: 80, rows: 24, env: { NO_COLOR: '1' } });
    const list = (await terminal.shows(/submit/)).split('Which repairs?')[1].trim();
    assert.match(list, /^── tenant-10: 20 repairs/);
    assert.ok(list.split('\n').length < 24);
    assert.ok(!terminal.screen({ colours: true }).includes('\x1b[3'), 'NO_COLOR holds in the prompt');
    terminal.press('a', 'Enter');
    await terminal.shows(/200 to delete\)\?/);
    terminal.press('Enter');
    await terminal.shows(/not confirmed[^]*\[exit 1\]/);
    assert.deepEqual(written(), []);
  });
});
