// Whole upgrades of a small Cozystack: on stand-ins, or on the real programs with KUBECTL_COZY_CONTROLLERS.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Account, manifestFile } from '../deploy/account.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { database, tenantCluster } from '../support/platform/index.ts';
import { FUTURE, migrationsImage } from '../support/platform/releases.ts';
import { PLATFORM, reasonsOf, STATE, useScene } from './support.ts';

const OPERATOR = 'Deployment cozy-system/cozystack-operator';
const UNTOUCHED = { operator: 'v1.6.2', fetched: 'v1.6.2', packages: 'v1.6.2', stamp: 54, suspended: [] };
const HELD = { packages: 'v1.6.2', suspended: ['cozystack-platform'] };
const ARRIVED = { packages: 'v1.7.3', stamp: 61, images: { dashboard: '1.7.3' }, suspended: [], notReady: [] };

describe('platform upgrade', function () {
  this.timeout(600_000);
  const scene = useScene();
  const { sandbox, upgrade, expect } = scene;
  const toV173 = () => `--to v1.7.3 --chart ${scene.platform.chart}`;
  const stageOf = async () => (await sandbox.store.get(STATE))?.data.stage;
  const containerOf = async (id) => (await sandbox.store.get(id)).spec.template.spec.containers[0];

  it("takes v1.6 to v1.7 by a saved plan, with the migrations before any chart and the installer's values kept", async () => {
    const set = ['cozystackOperator.variant=generic', 'cozystack.apiServerHost=api.internal'];
    const platform = await scene.install({ set, apps: [database(), tenantCluster()] });
    sandbox.write('more.yaml', 'note: kept');
    const plan = (await upgrade(`${toV173()} --values more.yaml --save-plan plan.json`)).json;
    assert.deepEqual([plan.result, sandbox.proxy.writes], ['planned', []]);

    const done = (await upgrade('--from-plan plan.json')).json;
    const objects = ({ changes }) => changes.map(({ action, object }) => `${action} ${object}`);
    assert.deepEqual(objects(done), objects(plan));
    assert.ok(objects(done).includes('create HelmRelease tenant-shop/kubernetes-nodes-prod-web'));
    assert.deepEqual([done.result, ...new Set(done.stages.map(({ result }) => result))], ['done', 'done']);
    await expect({ ...ARRIVED, images: { 'postgres-orders': '1.7.3', 'kubernetes-prod': '1.7.3' } });
    assert.deepEqual(platform.machine.migrationJobs, []);
    assert.equal((await containerOf(OPERATOR)).env.at(-1).value, 'api.internal');
    assert.equal((await sandbox.helm('get values cozystack -n cozy-system -o json')).json.note, 'kept');

    const kept = (await sandbox.store.list('ConfigMap', 'cozy-system')).map(({ metadata }) => metadata.name);
    assert.deepEqual(
      kept.filter((name) => name.includes('upgrade')),
      [],
    );
    sandbox.proxy.clear();
    assert.deepEqual([(await upgrade(toV173())).json.result, sandbox.proxy.writes], ['done', []]);
  });

  it('refuses pinned values, a registry that is down and a suspension of someone else before any write', async () => {
    const platform = await scene.install();
    const refusal = async (options) => (await upgrade(toV173(), { exit: 1, ...options })).json.blockers;
    platform.registry.down = true;
    assert.match((await refusal())[0].message, /cannot be had/);
    platform.registry.down = false;

    await platform.helm('upgrade', 'v1.6.2', [
      `cozystackOperator.platformSourceRef=digest=${platform.releases['v1.6.2'].digest}`,
    ]);
    await sandbox.store.patch(PLATFORM, { spec: { suspend: true } });
    const [suspended, pinned] = await refusal();
    assert.deepEqual(reasonsOf([suspended, pinned]), ['suspended', 'pinned']);
    assert.match(pinned.message, /cozystackOperator\.platformSourceRef/);
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('migrates nothing while the registry lacks the digest, holds on to the suspension, and goes on from elsewhere', async () => {
    const platform = await scene.install();
    platform.registry.lacking.add(platform.releases['v1.7.3'].digest);
    await upgrade(`${toV173()} --until installer`);
    await eventually(
      'the pull to fail',
      async () => (await sandbox.cozy('platform status')).stdout.includes('MANIFEST_UNKNOWN'),
      120,
    );
    await sandbox.store.patch(PLATFORM, { spec: { suspend: null } });
    const stopped = await upgrade('--to v1.7.3 --timeout 5s', { exit: 1 });
    assert.match(stopped.stderr, /MANIFEST_UNKNOWN[^]*stopped at stage fetch[^]*--abort/);
    assert.deepEqual(reasonsOf(stopped.json.warnings), ['suspension-lifted']);
    await expect({ ...HELD, operator: 'v1.7.3', fetched: 'v1.6.2', stamp: 54 });
    assert.deepEqual(reasonsOf((await upgrade('--to v1.6.6', { exit: 1 })).json.blockers), ['under-way']);

    platform.registry.lacking.clear();
    await upgrade('--to v1.7.3', { elsewhere: true });
    await expect(ARRIVED);
  });

  it('goes on after a migration has failed, and then all the way back', async () => {
    const platform = await scene.install({ apps: [tenantCluster()] });
    const pool = () => sandbox.store.get('MachineDeployment tenant-shop/kubernetes-prod-web');
    const { annotations } = (await pool()).metadata;
    // Helm would put back the image that it rendered, not this one.
    const hotfix = 'registry.example/hotfix:v1.6.2';
    await sandbox.kubectl(`set image deployment/cozystack-operator cozystack-operator=${hotfix} -n cozy-system`);
    await platform.until('the operator', ({ fetched }) => fetched);
    sandbox.proxy.fail(/^POST .*tenant-shop\/helmreleases$/, 403, { times: 1 });
    const failed = await upgrade(toV173(), { exit: 1 });
    assert.match(failed.stderr, /migration 56 .* failed[^]*The stamp is at 56, of 61/);
    assert.ok(reasonsOf(failed.json.warnings).includes('edited'));
    assert.equal((await upgrade('--to v1.7.3 --until migrate')).json.result, 'paused');
    await expect({ ...HELD, fetched: 'v1.7.3', stamp: 61 });

    sandbox.proxy.clear();
    const { blockers } = (await upgrade('--abort', { exit: 1, elsewhere: true })).json;
    assert.deepEqual([reasonsOf(blockers), sandbox.proxy.writes], [['forward-only', 'forward-only'], []]);
    platform.registry.lacking.add(platform.releases['v1.6.2'].digest);
    await upgrade('--abort --timeout 6s', { exit: 1 });
    await expect({ ...HELD, operator: 'v1.6.2', fetched: 'v1.7.3', stamp: 54 });

    platform.registry.lacking.clear();
    assert.equal((await upgrade('--abort')).json.result, 'aborted');
    await eventually('Flux to have passed over the platform', async () => {
      const { metadata, status } = await sandbox.store.get(PLATFORM);
      return status.observedGeneration === metadata.generation;
    });
    await expect({ ...UNTOUCHED, images: { dashboard: '1.6.2' }, notReady: [] });
    assert.deepEqual([(await pool()).metadata.annotations, (await containerOf(OPERATOR)).image], [annotations, hotfix]);
    const { operations } = (await sandbox.cozy('history -o json')).json;
    assert.deepEqual(
      operations.map(({ result }) => result),
      ['done', 'failed', 'undone', 'undone'],
    );
  });

  it('finishes after a kill in each stage, and in the middle of helm', async () => {
    const { machine } = await scene.install({ apps: [tenantCluster()] });
    /** The first such request is never answered. */
    const at = (request) =>
      new Promise((resolve) => sandbox.proxy.fail(request, () => (resolve(), 'hang'), { times: 1 }));
    const noting = (stage) => at(({ line, body }) => !line.startsWith('GET') && body.includes(`"stage":"${stage}"`));
    const killed = async (moment, stage) => {
      await scene.kill(toV173(), moment);
      assert.equal(await stageOf(), stage);
    };
    await killed(noting('hold'), undefined);
    await killed(noting('installer'), 'hold');
    machine.unpullable = /labeler/;
    await killed(
      eventually("helm's hook", () => sandbox.store.get('Job cozy-system/labeler'), 120),
      'installer',
    );
    machine.unpullable = undefined;
    await killed(noting('migrate'), 'fetch');
    await killed(at(/^POST .*tenant-shop\/helmreleases$/), 'migrate');
    await killed(noting('rollout'), 'release');
    await killed(noting('verify'), 'rollout');
    await killed(at(/^DELETE .*platform-upgrade$/), 'verify');
    await upgrade(toV173());
    await expect(ARRIVED);
    const history = (await sandbox.helm('history cozystack -n cozy-system -o json')).json;
    assert.deepEqual(
      history.slice(2).map(({ description }) => description),
      ['Rollback to 1', 'Upgrade complete'],
    );
  });

  it('waits for an app that it breaks, not for one that was broken before, and says what was edited or lost', async () => {
    const [orders, legacy] = ['orders', 'legacy'].map((name) => `tenant-shop/postgres-${name}`);
    const platform = await scene.install({ apps: [database(orders, '3s'), tenantCluster()] });
    platform.machine.unpullable = /postgres-legacy|postgres-orders:1\.7\.3/;
    await sandbox.store.create(database(legacy));
    await upgrade(`${toV173()} --until migrate`);
    const edit = { spec: { values: { nodeGroups: { web: { maxReplicas: 9 } } } } };
    await sandbox.store.patch('HelmRelease tenant-shop/kubernetes-prod', edit);
    await upgrade('--to v1.7.3 --until release');
    assert.deepEqual(reasonsOf((await upgrade('--abort', { exit: 1 })).json.blockers), ['forward-only']);
    await eventually(
      'the app to fail',
      async () => (await sandbox.store.get(`HelmRelease ${orders}`)).status.failures,
      120,
    );
    const { stderr } = await upgrade('--to v1.7.3 --timeout 3s', { exit: 1 });
    assert.match(stderr, /Failing: HelmRelease tenant-shop\/postgres-orders[^]*root cause[^]*no way back/);
    assert.doesNotMatch(stderr, /legacy|--abort/);

    platform.machine.unpullable = /postgres-legacy/;
    await upgrade('--to v1.7.3 --until rollout');
    await sandbox.store.patch(`HelmRelease ${orders}`, { spec: { suspend: true } });
    const { result, warnings } = (await upgrade('--to v1.7.3', { exit: 3 })).json;
    assert.deepEqual(
      [result, ...warnings.map(({ reason, object }) => `${reason} ${object}`)],
      ['done', 'edited-meanwhile HelmRelease tenant-shop/kubernetes-prod', `broke HelmRelease ${orders}`],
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
    await expect({ operator: FUTURE, packages: 'v1.7.3', stamp: 61 });

    machine.migrationsFail = false;
    await eventually('the next try', async () => (await scene.platform.facts()).stamp === 62, 120);
    await upgrade(`--to ${FUTURE}`);
    await expect({ packages: FUTURE, images: { dashboard: FUTURE.slice(1) }, suspended: [], notReady: [] });
  });

  it("upgrades from a manifest, keeps the API address, and finds a delegated slot's image in the registry", async () => {
    const generic = (host) => ['cozystackOperator.variant=generic', `cozystack.apiServerHost=${host}`];
    const platform = await scene.install({ release: 'v1.7.3', by: 'manifest', set: generic('api.internal') });
    sandbox.write('operator.yaml', await platform.manifest(FUTURE, generic('REPLACE_ME')));
    const flags = `--to ${FUTURE} --manifest operator.yaml --migrations plugin`;
    await upgrade(`${flags} --until migrate`);
    assert.deepEqual(platform.machine.migrationJobs, [
      { name: 'kubectl-cozy-migrate-61', image: migrationsImage(FUTURE) },
    ]);
    assert.match((await upgrade('--abort', { exit: 1 })).stderr, /migration 61 cannot be taken back \(forward-only/);
    await upgrade(`--to ${FUTURE}`);
    await expect({ packages: FUTURE, stamp: 62, images: { 'cozystack-operator': FUTURE }, suspended: [] });
    assert.deepEqual(
      (await containerOf(OPERATOR)).env.map(({ value }) => value),
      [FUTURE, 'api.internal'],
    );
  });

  it("waits for the user's own tool, not for one that keeps the old digest, and needs only its role", async () => {
    const platform = await scene.install({ by: 'manifest', apps: [tenantCluster()] });
    await sandbox.store.create(object('Namespace', 'cozy-public'));
    await Account.of(sandbox, 'platform-upgrade');
    const shared = ['read', 'migrate', 'grants/read-secrets', 'grants/migrate-secrets'];
    await sandbox.kubectl(['create', ...shared.flatMap((name) => ['-f', manifestFile(`rbac/${name}`)])]);
    const flags = '--to v1.7.3 --as system:serviceaccount:cozy-system:kubectl-cozy-platform-upgrade';
    const install = async (set) => sandbox.kubectl('apply -f -', { input: await platform.manifest('v1.7.3', set) });
    await upgrade(`${flags} --until hold`);
    await install([`cozystackOperator.platformSourceRef=digest=${platform.releases['v1.6.2'].digest}`]);
    assert.match((await upgrade(`${flags} --timeout 5s`, { exit: 1 })).stderr, /still has the old digest/);
    await expect({ ...HELD, stamp: 54 });

    await install();
    await upgrade(flags);
    await expect(ARRIVED);
  });
});
