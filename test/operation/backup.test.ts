import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { saveBackup } from '../../src/lib/operation/backup.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';
import { ROOT } from '../support/sandbox.ts';

const FIXTURE = path.join(ROOT, 'test/fixtures/backup-v1.json');
const stored = JSON.parse(readFileSync(FIXTURE, 'utf8'));

describe('a backup', () => {
  const sandbox = useSandbox();
  beforeEach(() => sandbox.reset([object('Namespace', 'tenant-shop')], { serve: ['RedisFailover'] }));
  const folder = () => path.join(sandbox.home, 'state/backups');

  it('of format 1 is what is written today, and kubectl restores it', async () => {
    assert.deepEqual(JSON.parse(readFileSync(await saveBackup('54', stored.items, folder()), 'utf8')), stored);
    await sandbox.kubectl(['create', '-f', FIXTURE]);
    assert.deepEqual((await sandbox.store.get('RedisFailover tenant-shop/redis-cart')).spec, stored.items[0].spec);
    assert.deepEqual((await sandbox.store.get('ConfigMap tenant-shop/notes')).data, stored.items[1].data);
  });

  it('is private, and never replaces another', async () => {
    const files = await Promise.all(Array.from({ length: 20 }, () => saveBackup('54', stored.items, folder())));
    assert.equal(readdirSync(folder()).length, 20);
    assert.match(path.basename(files[0]), /^\d{8}T\d{6}\.\d{3}Z-54\.json$/);
    assert.deepEqual(
      [folder(), files[0]].map((file) => statSync(file).mode & 0o777),
      [0o700, 0o600],
    );
  });

  it('that cannot be saved says so', () =>
    assert.rejects(saveBackup('54', stored.items, sandbox.write('a-file', '')), /cannot save a backup in .*a-file/));
});
