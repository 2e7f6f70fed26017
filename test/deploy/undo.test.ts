import assert from 'node:assert/strict';
import { useSandbox } from '../support/hooks.ts';
import { app, object, stamp } from '../support/objects.ts';
import { linstorAdmission, packagesSource, sinceV16 } from '../support/sample-cozystack.ts';
import { Account } from './account.ts';

describe('deploy/rbac: undo', () => {
  const sandbox = useSandbox();

  for (const [title, more] of [
    ['removed', []],
    ['frozen', [app('HTTPCache', 'tenant-shop/http-cache-web'), packagesSource()]],
  ]) {
    it(`takes the migrations of v1.7 back with its grant, HTTPCache ${title}`, async () => {
      await sandbox.reset([stamp(52), object('Namespace', 'cozy-public'), linstorAdmission(), ...sinceV16(), ...more]);
      const account = await Account.of(sandbox, 'migrate');
      await account.grant('migrate-secrets', 'migrate-undo');
      await account.cozy('migrate run --to 61 --yes');
      await account.cozy('undo --yes');
      assert.equal((await sandbox.store.get('ConfigMap cozy-system/cozystack-version')).data.version, '52');
      assert.deepEqual((await account.cozy('history --prune 1ms --yes -o json')).json.operations.length, 2);
    });
  }
});
