// Whole upgrades of a small Cozystack: on stand-ins, or on the real programs with KUBECTL_COZY_CONTROLLERS.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Account, manifestFile } from '../deploy/account.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { database, tenantCluster } from '../support/platform/index.ts';
import { FUTURE, migrationsImage } from '../support/platform/releases.ts';
import { ARRIVED, HELD, OPERATOR, PLATFORM, reasonsOf, useScene } from './support.ts';

const generic = (host) => ['cozystackOperator.variant=generic', `cozystack.apiServerHost=${host}`];

describe('platform upgrade', function () {
  this.timeout(600_000);
  const scene = useScene();
  const { sandbox, upgrade, expect, toV173, containerOf } = scene;

  it('takes v1.6 to v1.7 by a saved plan, field for field, with the migrations before any chart', async () => {
    const platform = await scene.install({ apps: [database(), tenantCluster()] });
    const plan = (await upgrade(`${toV173()} --save-plan plan.json`)).json;
    assert.deepEqual([plan.result, sandbox.proxy.writes], ['planned', []]);

    const done = (await upgrade('--from-plan plan.json')).json;
    assert.deepEqual(done.changes, plan.changes);
    assert.ok(done.changes.some(({ object }) => object === 'HelmRelease tenant-shop/kubernetes-nodes-prod-web'));
    assert.deepEqual([done.result, ...new Set(done.stages.map(({ result }) => result))], ['done', 'done']);
    await expect({ ...ARRIVED, images: { 'postgres-orders': '1.7.3', 'kubernetes-prod': '1.7.3' } });
    assert.deepEqual(platform.machine.migrationJobs, []);
  });

  it('names in its preview the apps that hold data and have no recent backup', async () => {
    const { env } = await scene.install({ apps: [database(), tenantCluster()] });
    const { stdout } = await sandbox.cozy(`platform upgrade ${toV173()} --dry-run`, { env });
    assert.match(stdout, /1 app that holds data has no backup from the last week: Postgres tenant-shop\/orders\./);
  });

  it('leaves nothing of its own in the cluster, and has nothing to do a second time', async () => {
    await scene.install({ apps: [tenantCluster()] });
    await upgrade(toV173());
    const kept = await sandbox.kubectl('get configmaps,secrets,leases -A -l kubectl-cozy/bookkeeping -o name');
    assert.equal(kept.stdout, 'configmap/kubectl-cozy-journal\n');
    sandbox.proxy.clear();
    assert.deepEqual([(await upgrade(toV173())).json.result, sandbox.proxy.writes], ['done', []]);
  });

  for (const helm of [3, 4]) {
    it(`keeps the installer's values, with --values over them, on Helm ${helm}`, async () => {
      await scene.install({ set: generic('api.internal'), helm });
      sandbox.write('more.yaml', 'note: kept');
      await upgrade(`${toV173()} --values more.yaml --until installer`);
      assert.equal((await containerOf(OPERATOR)).env.at(-1).value, 'api.internal');
      assert.equal((await sandbox.helm('get values cozystack -n cozy-system -o json')).json.note, 'kept');
    });
  }

  describe('is refused before any write', () => {
    async function refusal() {
      const { blockers } = (await upgrade(toV173(), { exit: 1 })).json;
      assert.deepEqual(sandbox.proxy.writes, []);
      return blockers;
    }

    it('while the registry is down', async () => {
      (await scene.install()).registry.down = true;
      assert.match((await refusal())[0].message, /cannot be had/);
    });

    it('by values that pin the old digest', async () => {
      const platform = await scene.install();
      const { digest } = platform.releases['v1.6.2'];
      await platform.helm('upgrade', 'v1.6.2', [`cozystackOperator.platformSourceRef=digest=${digest}`]);
      const [{ reason, message }] = await refusal();
      assert.match(`${reason}: ${message}`, /^pinned: .*cozystackOperator\.platformSourceRef/);
    });

    it('by a suspension of someone else', async () => {
      await scene.install();
      await sandbox.store.patch(PLATFORM, { spec: { suspend: true } });
      assert.deepEqual(reasonsOf(await refusal()), ['suspended']);
    });
  });

  it('names a hook of the installer in the preview, and says why it cannot start', async () => {
    const { machine, env } = await scene.install();
    machine.unpullable = /labeler/;
    const { stdout, stderr } = await sandbox.cozy(`platform upgrade --yes ${toV173()} --timeout 8s`, { exit: 1, env });
    assert.match(stdout, /Job cozy-system\/labeler \(registry\.example\/labeler:1\)/);
    assert.match(stderr, /Error: helm upgrade failed[^]*Job cozy-system\/labeler: .*cannot start \(ImagePullBackOff/);
  });

  describe('with apps that fail', () => {
    const [ORDERS, LEGACY] = ['tenant-shop/postgres-orders', 'tenant-shop/postgres-legacy'];
    const failuresOf = async (place) => (await sandbox.store.get(`HelmRelease ${place}`)).status?.failures;
    const untilFailed = (place) => eventually(`${place} to fail`, () => failuresOf(place), 120);

    it('waits for one that it breaks, and not for one that was broken before', async () => {
      const platform = await scene.install({ apps: [database(ORDERS, '3s')] });
      platform.machine.unpullable = /postgres-legacy|postgres-orders:1\.7\.3/;
      await sandbox.store.create(database(LEGACY, '3s'));
      // An upgrade waits for a first installation that began in its own second.
      await untilFailed(LEGACY);
      await upgrade(`${toV173()} --until release`);
      await untilFailed(ORDERS);
      const { stderr } = await upgrade('--to v1.7.3 --timeout 3s', { exit: 1 });
      assert.match(stderr, /Failing: HelmRelease tenant-shop\/postgres-orders[^]*root cause[^]*no way back/);
      assert.doesNotMatch(stderr, /legacy|--abort/);

      platform.machine.unpullable = /postgres-legacy/;
      assert.equal((await upgrade('--to v1.7.3')).json.result, 'done');
    });

    it('ends with exit 3 for one that worked before and no longer does', async () => {
      await scene.install({ apps: [database(ORDERS)] });
      await upgrade(`${toV173()} --until rollout`);
      await sandbox.store.patch(`HelmRelease ${ORDERS}`, { spec: { suspend: true } });
      const { result, warnings } = (await upgrade('--to v1.7.3', { exit: 3 })).json;
      assert.deepEqual(
        [result, ...warnings.map(({ reason, object }) => `${reason} ${object}`)],
        ['done', `broke HelmRelease ${ORDERS}`],
      );
    });
  });

  it('says which app was edited between its migration and its new chart', async () => {
    await scene.install({ apps: [tenantCluster()] });
    await upgrade(`${toV173()} --until migrate`);
    const edit = { spec: { values: { nodeGroups: { web: { maxReplicas: 9 } } } } };
    await sandbox.store.patch('HelmRelease tenant-shop/kubernetes-prod', edit);
    const { warnings } = (await upgrade('--to v1.7.3')).json;
    assert.deepEqual(
      warnings.map(({ reason, object }) => `${reason} ${object}`),
      ['edited-meanwhile HelmRelease tenant-shop/kubernetes-prod'],
    );
  });

  it("leaves a release that the table lacks to Cozystack's hook, and keeps the log of one that fails", async () => {
    const { machine, chart } = await scene.install({ release: 'v1.7.3' });
    machine.migrationsFail = true;
    const { stderr, json } = await upgrade(`--to ${FUTURE} --chart ${chart}`, { exit: 1 });
    assert.deepEqual(
      json.stages.slice(4, 7).map(({ result }) => result),
      ['skipped', 'done', 'failed'],
    );
    assert.match(readFileSync(/log is saved in (\S+)\./.exec(stderr)[1], 'utf8'), /the script gave up/);
    await expect({ operator: FUTURE, packages: 'v1.7.3', stamp: 61, frozen: 'all' });
    const { spec } = await sandbox.store.get('ValidatingAdmissionPolicy kubectl-cozy-freeze');
    assert.match(spec.validations[0].message, /cannot be deleted/);

    machine.migrationsFail = false;
    await eventually('the next try', async () => (await scene.platform.facts()).stamp === 62, 120);
    await upgrade(`--to ${FUTURE}`);
    await expect({ packages: FUTURE, images: { dashboard: FUTURE.slice(1) }, suspended: [], notReady: [] });
  });

  it('upgrades from a manifest, and keeps the API address', async () => {
    const platform = await scene.install({ by: 'manifest', set: generic('api.internal') });
    sandbox.write('operator.yaml', await platform.manifest('v1.6.6', generic('REPLACE_ME')));
    await upgrade('--to v1.6.6 --manifest operator.yaml');
    await expect({ packages: 'v1.6.6', images: { 'cozystack-operator': 'v1.6.6' }, suspended: [] });
    assert.deepEqual(
      (await containerOf(OPERATOR)).env.map(({ value }) => value),
      ['v1.6.6', 'api.internal'],
    );
  });

  it("finds a delegated slot's image in the registry, and has no way back after it", async () => {
    const { machine, chart } = await scene.install({ release: 'v1.7.3' });
    await upgrade(`--to ${FUTURE} --chart ${chart} --migrations plugin --until migrate`);
    assert.deepEqual(machine.migrationJobs, [{ name: 'kubectl-cozy-migrate-61', image: migrationsImage(FUTURE) }]);
    assert.match((await upgrade('--abort', { exit: 1 })).stderr, /migration 61 cannot be taken back \(forward-only/);
    await upgrade(`--to ${FUTURE}`);
    await expect({ packages: FUTURE, stamp: 62, suspended: [] });
  });

  it("does not migrate for a tool of the user's that keeps the old digest", async () => {
    const platform = await scene.install({ by: 'manifest' });
    await upgrade('--to v1.7.3 --until hold');
    const pinned = [`cozystackOperator.platformSourceRef=digest=${platform.releases['v1.6.2'].digest}`];
    await sandbox.kubectl('apply -f -', { input: await platform.manifest('v1.7.3', pinned) });
    assert.match((await upgrade('--to v1.7.3 --timeout 3s', { exit: 1 })).stderr, /still has the old digest/);
    await expect({ ...HELD, stamp: 54 });
  });

  it("waits for the user's own tool, and needs only its role", async () => {
    const platform = await scene.install({ by: 'manifest', apps: [tenantCluster()] });
    await sandbox.store.create(object('Namespace', 'cozy-public'));
    await Account.of(sandbox, 'platform-upgrade');
    const shared = ['read', 'migrate', 'grants/read-secrets', 'grants/migrate-secrets', 'diff', 'grants/diff-try'];
    await sandbox.kubectl(['create', ...shared.flatMap((name) => ['-f', manifestFile(`rbac/${name}`)])]);
    const flags = '--to v1.7.3 --as system:serviceaccount:cozy-system:kubectl-cozy-platform-upgrade';
    await upgrade(`${flags} --until hold`);
    await sandbox.kubectl('apply -f -', { input: await platform.manifest('v1.7.3', []) });
    await upgrade(flags);
    await expect(ARRIVED);
  });
});
