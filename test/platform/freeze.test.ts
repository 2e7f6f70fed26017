// What keeps an upgrade from losing anything: on stand-ins, or on the real programs with KUBECTL_COZY_CONTROLLERS.
import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { database, tenantCluster } from '../support/platform/index.ts';
import { TenantApi } from '../support/platform/tenant-api.ts';
import { ARRIVED, FREE, HELD, reasonsOf, STATE, UNTOUCHED, useScene } from './support.ts';

describe('between the migrations and the new charts', function () {
  this.timeout(600_000);
  const scene = useScene();
  const { sandbox, upgrade, expect, toV173 } = scene;
  const makeCluster = () => scene.platform.add(tenantCluster('tenant-shop/kubernetes-late'));

  it("a tenant's changes are refused with the reason, and only then", async () => {
    await scene.install({ apps: [database()] });
    const api = await TenantApi.start(sandbox);
    try {
      await upgrade(`${toV173()} --until fetch`);
      assert.equal(await api.edit('tenant-shop', 'orders', { replicas: 3 }), undefined);

      const { json, stderr } = await upgrade('--to v1.7.3 --until migrate');
      assert.deepEqual(json.frozen, ['tenant-shop']);
      assert.match(stderr, /Frozen.*tenant-shop/);
      for (const refusal of [
        await api.create('tenant-shop', 'new'),
        await api.edit('tenant-shop', 'orders', { replicas: 4 }),
        await api.delete('tenant-shop', 'orders'),
      ])
        assert.match(refusal, /being upgraded to Cozystack v1\.7\.3.*Try again later/);
      assert.match((await sandbox.cozy('platform status')).stdout, /Frozen.*tenant-shop[^]*upgrade --to v1\.7\.3/);
      assert.match((await sandbox.cozy('platform check --only freeze')).stdout, /tenant-shop[^]*upgrade --to v1\.7\.3/);

      await upgrade('--to v1.7.3');
      await expect({ ...ARRIVED, ...FREE });
      await eventually('the edit', async () => !(await api.edit('tenant-shop', 'orders', { replicas: 4 })));
    } finally {
      await api.stop();
    }
  });

  it('a cluster that an administrator makes is migrated too, and keeps its workers', async () => {
    await scene.install();
    await upgrade(`${toV173()} --until migrate`);
    await makeCluster();
    const { changes, warnings } = (await upgrade('--to v1.7.3')).json;
    assert.ok(changes.some(({ object }) => object === 'HelmRelease tenant-shop/kubernetes-nodes-late-web'));
    assert.deepEqual(warnings, []);
    await expect({ ...ARRIVED, ...FREE });
  });

  it('the charts stay out while Flux is still installing such an app', async () => {
    const { machine } = await scene.install();
    await upgrade(`${toV173()} --until migrate`);
    machine.unpullable = /postgres-late/;
    await sandbox.store.create(database('tenant-shop/postgres-late'));
    await eventually('its installation', () => sandbox.store.get('Deployment tenant-shop/postgres-late'), 120);
    const { stderr } = await upgrade('--to v1.7.3 --timeout 8s', { exit: 1 });
    assert.match(stderr, /postgres-late: Flux is installing it on its old chart/);
    await expect(HELD);

    machine.unpullable = undefined;
    await upgrade('--to v1.7.3');
    await expect({ ...ARRIVED, ...FREE });
  });

  it('--abort takes back what was migrated late, resumes what was held, and ends the freeze', async () => {
    await scene.install({ apps: [database()] });
    await upgrade(`${toV173()} --until migrate`);
    await makeCluster();
    const resuming = ({ line, body }) => /^PATCH .*cozystack-platform$/.test(line) && body.includes('"suspend":null');
    sandbox.proxy.fail(resuming, 403, { times: 1 });
    await upgrade('--to v1.7.3 --wave-size 1', { exit: 1 });
    await expect({
      suspended: ['cozystack-platform', 'kubernetes-late', 'kubernetes-nodes-late-web', 'postgres-orders'],
    });
    await upgrade('--abort', { elsewhere: true });
    await expect({ ...UNTOUCHED, ...FREE });
    assert.equal(await sandbox.store.get('HelmRelease tenant-shop/kubernetes-nodes-late-web'), undefined);
  });

  it('an old chart does not render again on what a migration has deleted', async () => {
    const { chart, registry } = await scene.install({ release: 'v1.5.4' });
    const revisionOf = async (place) => (await sandbox.store.get(`HelmRelease ${place}`)).status.history[0].version;
    const before = await revisionOf('cozy-dashboard/dashboard');
    await upgrade(`--to v1.6.2 --chart ${chart} --until migrate`);
    // The new values are in at once. The new charts take minutes on a real platform, and here as long as this lasts.
    registry.down = true;
    await upgrade('--to v1.6.2 --until release');
    const hasRendered = async () => (await revisionOf('cozy-dashboard/dashboard')) > before;
    await eventually('an old chart that is not held to render again', hasRendered, 120);
    const { images, suspended } = await scene.platform.facts();
    assert.deepEqual(
      [images.dashboard, images['linstor-scheduler-admission'], suspended],
      ['1.5.4', undefined, ['linstor-scheduler']],
    );

    registry.down = false;
    await upgrade('--to v1.6.2');
    await expect({ images: { 'linstor-scheduler-admission': '1.6.2' }, notReady: [], ...FREE });
  });

  it('a freeze and holds whose state was deleted are named, with a way out that works', async () => {
    await scene.install({ apps: [tenantCluster()] });
    await upgrade(`${toV173()} --wave-size 1 --until migrate`);
    await sandbox.store.delete(STATE);
    const { checks } = (await sandbox.cozy('platform check --only freeze -o json', { exit: 3 })).json;
    assert.deepEqual(reasonsOf(checks.flatMap(({ findings }) => findings)), ['abandoned']);
    const { stdout } = await sandbox.cozy('platform status');
    assert.match(stdout, /Frozen.*tenant-shop[^]* migrate run\n[^]* platform upgrade --to v1\.7\.3/);
    assert.deepEqual(reasonsOf((await upgrade('--to v1.7.3', { exit: 1 })).json.blockers), ['not-arrived']);

    await sandbox.cozy('migrate run --yes');
    await scene.platform.until('the new charts', ({ images }) => images.dashboard === '1.7.3');
    await eventually(
      'all to be built',
      async () => /This does:/.test((await sandbox.cozy('platform status')).stdout),
      120,
    );
    await upgrade('--to v1.7.3');
    await sandbox.cozy('platform status --watch');
    await expect({ ...ARRIVED, ...FREE });
  });

  it('a freeze that cannot be made refuses the run, unless it is skipped', async () => {
    await scene.install();
    sandbox.proxy.fail(/^TRY .*validatingadmissionpolicies/, 403);
    assert.match((await upgrade(toV173(), { exit: 1 })).json.blockers[0].message, /--skip freeze/);
    await upgrade(`${toV173()} --skip freeze --wave-size 1`, { exit: 2 });
    assert.deepEqual(sandbox.proxy.writes, []);
    await upgrade(`${toV173()} --skip freeze --until migrate`);
    await expect({ stamp: 61, frozen: undefined });
  });
});
