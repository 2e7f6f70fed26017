// The check `diff` in whole upgrades, with the packages pulled from the registry.
import assert from 'node:assert/strict';
import { database, tenantCluster } from '../support/platform/index.ts';
import { FUTURE } from '../support/platform/releases.ts';
import { reasonsOf, useScene } from './support.ts';

const CLAIM = 'PersistentVolumeClaim tenant-shop/postgres-orders-1';

function losingItsClaimIn(version) {
  const app = database();
  return { ...app, spec: { ...app.spec, values: { droppedIn: version } } };
}

describe('the check diff of platform upgrade', function () {
  this.timeout(600_000);
  const scene = useScene();
  const { sandbox, upgrade, expect, toV173 } = scene;
  const toFuture = () => `--to ${FUTURE} --chart ${scene.platform.chart}`;
  const ofDiff = (findings) => findings.filter(({ check }) => check === 'diff');

  it('refuses a release that would lose a claim, until that is kept or accepted', async () => {
    await scene.install({ apps: [losingItsClaimIn('1.7.0'), tenantCluster()] });
    const { blockers } = (await upgrade(toV173(), { exit: 1 })).json;
    assert.deepEqual(
      blockers.map(({ check, reason, object }) => [check, reason, object]),
      [['diff', 'data-deleted', CLAIM]],
    );
    assert.deepEqual(sandbox.proxy.writes, []);

    sandbox.write('known.yaml', { accepted: [{ check: 'diff', object: CLAIM, why: 'it is empty' }] });
    const preview = await sandbox.cozy(`platform upgrade ${toV173()} --dry-run --accept known.yaml`, {
      env: scene.platform.env,
    });
    assert.match(preview.stdout, /restarts apps in 1 tenant together/);
    await sandbox.store.patch(CLAIM, { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } });
    const { warnings } = (await upgrade(toV173())).json;
    assert.deepEqual(
      ofDiff(warnings).map(({ reason, object }) => `${reason} ${object}`),
      [
        'restart Deployment cozy-dashboard/dashboard',
        'restart Deployment tenant-shop/kubernetes-prod',
        'restart Deployment tenant-shop/postgres-orders',
      ],
    );
    await expect({ packages: 'v1.7.3', lost: [] });
  });

  it('judges a release that the table lacks again once it is migrated, and keeps its charts out', async () => {
    await scene.install({ release: 'v1.7.3', apps: [losingItsClaimIn('1.90.0')] });
    const { blockers, warnings, stages } = (await upgrade(`${toFuture()} --migrations plugin`, { exit: 1 })).json;
    assert.ok(reasonsOf(ofDiff(warnings)).includes('migrations-unseen'));
    assert.deepEqual(
      blockers.map(({ reason, object }) => [reason, object]),
      [['data-deleted', CLAIM]],
    );
    assert.equal(stages.find(({ result }) => result === 'failed').stage, 'release');
    await expect({ stamp: 62, packages: 'v1.7.3' });
  });

  it('refuses to leave a forecast loss of data to the hook, also once the upgrade has begun', async () => {
    await scene.install({ release: 'v1.7.3', apps: [losingItsClaimIn('1.90.0')] });
    const lossesOf = ({ json }) => json.blockers.map(({ reason, object }) => [reason, object]);
    const refused = await upgrade(toFuture(), { exit: 1 });
    assert.deepEqual([lossesOf(refused), sandbox.proxy.writes], [[['data-deleted', CLAIM]], []]);
    assert.match(refused.json.blockers[0].message, /--migrations plugin/);

    await upgrade(`${toFuture()} --migrations plugin --until fetch`);
    assert.deepEqual(lossesOf(await upgrade(`${toFuture()} --migrations hook`, { exit: 1 })), [
      ['data-deleted', CLAIM],
    ]);
    await expect({ packages: 'v1.7.3', lost: [] });
  });

  it('only warns if the packages cannot be had', async () => {
    const { registry, releases } = await scene.install();
    registry.lacking.add(releases['v1.7.3'].digest);
    const { blockers, warnings } = (await upgrade(`${toV173()} --dry-run`)).json;
    assert.deepEqual([blockers, reasonsOf(ofDiff(warnings))], [[], ['no-packages']]);
  });

  it('refuses what it could not try, unless it is skipped', async () => {
    await scene.install();
    sandbox.proxy.fail(/^TRY .*deployments\/dashboard/, 403);
    const { blockers } = (await upgrade(`${toV173()} --dry-run`, { exit: 3 })).json;
    assert.deepEqual(reasonsOf(ofDiff(blockers)), ['unknown']);
    await upgrade(`${toV173()} --dry-run --skip diff`);
  });

  it('is what platform diff says, from the packages that the installer names', async () => {
    const { env } = await scene.install({ apps: [database()] });
    const { releases } = (await sandbox.cozy(`platform diff ${toV173()} -o json`, { env })).json;
    assert.deepEqual(
      releases.map(({ release, action }) => `${release} ${action}`),
      [
        'HelmRelease cozy-dashboard/dashboard upgrade',
        'HelmRelease cozy-metrics/metrics none',
        'HelmRelease cozy-system/cozystack-platform upgrade',
        'HelmRelease tenant-shop/postgres-orders upgrade',
      ],
    );
  });
});
