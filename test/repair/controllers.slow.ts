// npm run test:controllers: every stuck state under the real helm-controller. With RECORD=1 it also saves what that wrote;
// STATES=a,b runs only those of the states that go side by side.
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { useSandbox } from '../support/hooks.ts';
import { RealFlux } from './flux.ts';
import { capture, saveCaptures } from './recording.ts';
import { killUninstall, play, STUCK_STATES } from './stuck-states.ts';
import { Tenant } from './tenant.ts';

const SIDE_BY_SIDE = 16;

describe('extension repair: the real helm-controller', function () {
  this.timeout(30 * 60_000).slow(Infinity);
  const sandbox = useSandbox();
  let flux;
  before(async () => (flux = await new RealFlux(sandbox, process.env.KUBECTL_COZY_CONTROLLERS).start()));
  after(() => flux?.stop());

  describe('side by side', () => {
    const captures = [];
    const runs = new Map();

    const record = async (tenant) => captures.push(await capture(tenant));
    const names = process.env.STATES?.split(',') ?? Object.keys(STUCK_STATES);
    before(() => {
      const limit = pLimit(SIDE_BY_SIDE);
      for (const name of names) runs.set(name, Promise.allSettled([limit(() => play(flux, name, record))]));
    });
    after(() => process.env.RECORD && saveCaptures(captures));

    for (const name of names) {
      it(name, async () => {
        const [{ status, reason }] = await runs.get(name);
        if (status === 'rejected') throw reason;
      });
    }
  });

  describe('one at a time', () => {
    it('frees a lock and an old chart that a dead controller left, and edits no record while it is away', async () => {
      const [locked, old, silent] = ['killed', 'old-chart', 'silent'].map((name) => new Tenant(flux, name));
      await Promise.all([locked.install(), old.install(), killUninstall(silent).then(() => silent.letGo())]);
      locked.hold('PersistentVolumeClaim', 'logs');
      await locked.change({ values: { claims: ['logs'] } });
      await locked.await('the claim', () => sandbox.store.get(locked.idOf('PersistentVolumeClaim', 'logs')));
      await flux.killController();
      await locked.letGo();
      await sandbox.store.patch(old.idOf('ExternalArtifact', 'db'), { status: flux.artifact('1.1.0') });

      const { blockers } = await silent.assertEnds('refused', ['--timeout', '3s']);
      assert.equal(blockers[0].reason, 'no-echo');
      assert.equal((await sandbox.store.get(silent.id)).spec.suspend, undefined);

      const repairs = [
        [locked, 'stuck', 'locked', ['--stuck-after', '1ms']],
        [old, 'stale', 'behind', []],
      ].map(async ([tenant, cause, state, flags]) => {
        const why = await sandbox.cozy(['extension', 'why', tenant.place, '-o', 'json', ...flags]);
        assert.equal(why.json.roots[0].cause, cause);
        assert.equal((await tenant.assertEnds('repaired', flags)).state, state);
      });
      const isAsked = async ({ id }) => (await sandbox.store.get(id)).metadata.annotations;
      const restart = locked
        .await('both requests', async () => (await isAsked(locked)) && isAsked(old))
        .finally(() => flux.startController());
      await Promise.all([...repairs, restart]);
      await silent.change({ suspend: true });
    });

    it('finishes a repair that was killed behind the barrier', async () => {
      const tenant = new Tenant(flux, 'interrupted');
      await killUninstall(tenant);
      await tenant.letGo();
      const first = tenant.repair();
      sandbox.proxy.fail(/^PATCH .*\/interrupted\/secrets\//, () => first.child.kill('SIGKILL') && 'reset', {
        times: 1,
      });
      await first;
      assert.match((await sandbox.cozy(`extension why ${tenant.place} --shallow`)).stdout, /repair was interrupted/);
      await tenant.assertEnds('repaired');
      assert.equal((await sandbox.store.get(tenant.id)).spec.suspend, undefined);
    });

    it('loses no record to flux-plunger, and resumes a release that it has left suspended', async () => {
      const [spared, plunged] = ['spared', 'plunged'].map((name) => new Tenant(flux, name));
      await Promise.all([spared, plunged].map((tenant) => killUninstall(tenant).then(() => tenant.letGo())));
      await spared.change({ suspend: true });
      // As a conflict does, this keeps it from resuming.
      const allow = await plunged.deny(
        'helmreleases',
        '!has(oldObject.spec.suspend) && !has(object.spec.test) || object.spec == oldObject.spec && object.metadata.annotations == oldObject.metadata.annotations',
        { spec: { test: {} } },
      );
      flux.startPlunger();
      const record = (tenant) => sandbox.store.get(tenant.idOf('Secret', 'sh.helm.release.v1.db.v1'));
      await plunged.await('the record to go', async () => !(await record(plunged)));
      await allow();

      const { uid } = (await record(spared)).metadata;
      await spared.assertEnds('repaired', ['--resume']);
      assert.equal((await record(spared)).metadata.uid, uid);

      const refused = await plunged.assertEnds('refused');
      assert.match(refused.blockers[0].message, /suspended by flux-client-side-apply/);
      const { warnings } = await plunged.assertEnds('repaired', ['--resume']);
      assert.equal(warnings[0].reason, 'first-install');
    });
  });
});
