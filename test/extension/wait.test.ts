import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { openTerminal } from '../support/tmux.ts';
import { record, release, settled, waiting } from './objects.ts';

describe('extension wait', () => {
  const sandbox = useSandbox();
  const readings = () => sandbox.proxy.lines.filter((line) => line === 'GET /apis').length;
  const isWatch = ({ url }) => url.includes('watch=true');
  const broken = [release('shop/db', { ready: 'InstallFailed', message: 'no disk' }), waiting('shop/web', ['db'])];

  it('outlasts failed reads, and a kind and a name that are not there yet', async () => {
    await sandbox.reset();
    sandbox.proxy.fail(/GET \/apis$/, 503, { times: 1 });
    sandbox.proxy.fail(/secrets$/, 'reset', { times: 2 });
    const running = sandbox.cozy('extension wait web --interval 50ms -o json');
    await eventually('three readings', () => readings() > 3);
    await sandbox.store.serve('HelmRelease');
    await sandbox.store.create(...settled('shop/web'));
    assert.deepEqual((await running).json, { healthy: true, roots: [], unread: [] });
  });

  it('ends at the timeout with the last complete reading, and what has failed or hung since', async () => {
    await sandbox.reset(broken);
    const lists = () => sandbox.proxy.requests.filter((one) => /secrets$/.test(one.line) && !isWatch(one)).length;
    sandbox.proxy.fail(isWatch, 403);
    sandbox.proxy.fail(/secrets$/, () => (lists() > 1 ? 403 : undefined));
    sandbox.proxy.fail(/helmreleases$/, () => (lists() > 3 ? 'hang' : undefined));
    const { json } = await sandbox.cozy('extension wait -n shop --timeout 4s --interval 50ms -o json', { exit: 1 });
    assert.deepEqual(
      json.roots.map(({ id, cause, message, blocks }) => [id, cause, message, blocks]),
      [['HelmRelease shop/db', 'failing', 'no disk', ['HelmRelease shop/web']]],
    );
    assert.match(json.unread.find(({ resource }) => resource === 'secrets').error, /403/);
  });

  it('fetches a record once, and again only when it changes', async () => {
    await sandbox.reset([...broken, record('shop/db', 1), record('shop/db', 2, 'failed')]);
    const running = sandbox.cozy('extension wait shop/db --interval 50ms');
    await eventually('both watches', () => sandbox.proxy.requests.filter(isWatch).length >= 2);
    await sandbox.store.create(record('shop/db', 3));
    await sandbox.store.patch('HelmRelease shop/db', { status: release('shop/db').status });
    await running;
    assert.deepEqual(sandbox.proxy.lines.flatMap((line) => /db\.v\d$/.exec(line) ?? []).sort(), [
      'db.v1',
      'db.v2',
      'db.v3',
    ]);
  });

  it('does not pass on an empty selection', async () => {
    await sandbox.reset(settled('shop/web'));
    const { json } = await sandbox.cozy('extension wait -n blog --timeout 500ms -o json', { exit: 1 });
    assert.equal(json.healthy, false);
  });

  it('keeps its counts up to date on a terminal, and ends at Ctrl-C', async () => {
    await sandbox.reset(broken);
    const terminal = openTerminal(sandbox, 'kubectl cozy extension wait --interval 100ms');
    try {
      await terminal.shows(/0\/2 healthy.*\n.*shop\/db +failing +blocks 1/);
      await sandbox.store.create(record('shop/db', 1));
      await sandbox.store.patch('HelmRelease shop/db', { status: release('shop/db').status });
      assert.doesNotMatch(await terminal.shows(/1\/2 healthy/), /0\/2/);
      terminal.press('C-c');
      await terminal.shows(/\[exit 130\]/);
    } finally {
      terminal.close();
    }
  });
});
