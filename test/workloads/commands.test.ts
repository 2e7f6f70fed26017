import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { useSandbox } from '../support/hooks.ts';
import { sweep } from '../support/sweep.ts';
import { referenceTo, SIZE, STORAGE, tenant } from './objects.ts';

const acme = tenant('tenant-acme');
const zeta = tenant('tenant-zeta');
const web = acme.pod('web', 'shop');
const art = acme.claim('bucket-art');
const shop = [acme.monitor('shop'), web, acme.workload('pod-web', 'shop', { cpu: '100m' })];
const gone = acme.workload('pod-gone', 'shop', { cpu: '200m' });
const legacy = [
  acme.monitor('bucket-art'),
  art,
  acme.workload('bucket-bucket-art', 'bucket-art', { [SIZE]: '7Gi' }, [art]),
];
const REPAIR = 'workloads adopt-orphans --bucket-names short --prune --yes -o json';

const resultsOf = ({ repairs }) => Object.fromEntries(repairs.map(({ name, result }) => [name, result]));
const savedIn = (file) => JSON.parse(readFileSync(file, 'utf8')).items;

describe('workloads list', () => {
  const sandbox = useSandbox();
  before(() => {
    const data = zeta.volume('data', 'db');
    return sandbox.reset([
      ...shop,
      gone,
      zeta.monitor('db'),
      data,
      zeta.workload('pvc-data', 'db', { [STORAGE]: '10240Mi' }, [data]),
    ]);
  });

  it('reads every namespace, Workloads first, and gives exact totals', async () => {
    const { json } = await sandbox.cozy('workloads list --check -o json', { exit: 3 });
    assert.deepEqual(
      json.workloads.map(({ finding }) => finding),
      ['source-gone', 'orphan', 'ok'],
    );
    assert.deepEqual(json.totals, { 'tenant-acme': { cpu: '0.3' }, 'tenant-zeta': { [STORAGE]: '10737418240' } });
    assert.deepEqual(sandbox.proxy.lines.slice(0, 2), ['GET /apis', 'GET /apis/cozystack.io/v1alpha1/workloads']);
  });

  it('keeps to one namespace, with readable totals', async () => {
    const { stdout } = await sandbox.cozy('workloads list --check -n tenant-zeta');
    assert.match(stdout, /^tenant-zeta +storage\/replicated 10Gi$/m);
    assert.doesNotMatch(stdout, /tenant-acme/);
  });
});

describe('workloads adopt-orphans', () => {
  const sandbox = useSandbox();

  it('writes nothing in a dry run, without consent, after a failed read or without its backup', async () => {
    await sandbox.reset([...shop, gone]);
    const { json, stderr } = await sandbox.cozy(`${REPAIR} --dry-run`);
    assert.deepEqual([resultsOf(json), json.backup], [{ 'pod-gone': 'planned', 'pod-web': 'planned' }, null]);
    assert.match(stderr, /tenant-acme +cpu +0\.3 +0\.1 +-0\.2/);
    await sandbox.cozy('workloads adopt-orphans', { exit: 2 });
    await sandbox.cozy(`${REPAIR} --backup-dir ${sandbox.write('file', '')}/backups`, { exit: 1 });
    sandbox.proxy.fail(/GET .*\/pods$/, 403);
    assert.match((await sandbox.cozy(REPAIR, { exit: 1 })).stderr, /"list" on "pods"/);
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('saves what it deletes, and goes on past a repair that fails', async () => {
    await sandbox.reset([...shop, gone, ...legacy]);
    sandbox.proxy.fail(/^POST /, 500);
    const { json } = await sandbox.cozy(`${REPAIR} --concurrency 1`, { exit: 1 });
    assert.deepEqual(resultsOf(json), { 'bucket-bucket-art': 'failed', 'pod-gone': 'done', 'pod-web': 'done' });
    assert.deepEqual(json.totals.after, { 'tenant-acme': { cpu: '0.1', [SIZE]: '7516192768' } });
    assert.deepEqual(
      savedIn(json.backup).map(({ metadata }) => metadata.name),
      ['bucket-bucket-art', 'pod-gone'],
    );
    assert.ok(await sandbox.store.get('Workload tenant-acme/bucket-bucket-art'));
  });

  it('plans again after a conflict, and drops a repair whose finding has changed', async () => {
    const { proxy, store } = sandbox;
    await sandbox.reset([...shop, gone, ...legacy]);
    proxy.before(/^PATCH .*pod-web$/, () =>
      store.patch('Workload tenant-acme/pod-web', { metadata: { labels: { team: 'web' } } }),
    );
    proxy.before(/^DELETE .*pod-gone$/, async () => {
      await store.create(acme.pod('gone', 'shop'));
      await store.patch('Workload tenant-acme/pod-gone', { status: { resources: { cpu: '2' } } });
    });
    proxy.before(/^POST /, () => store.create(acme.workload('bucket-art', 'bucket-art', { [SIZE]: '1Gi' })));

    const { json } = await sandbox.cozy(`${REPAIR} --concurrency 1`);
    assert.deepEqual(resultsOf(json), { 'bucket-bucket-art': 'done', 'pod-gone': 'dropped', 'pod-web': 'done' });
    assert.deepEqual(json.totals.after, (await sandbox.cozy('workloads list -o json')).json.totals);
    assert.equal((await store.get('Workload tenant-acme/pod-gone')).metadata.ownerReferences, undefined);
    assert.deepEqual((await store.get('Workload tenant-acme/pod-web')).metadata.ownerReferences, [
      referenceTo(await store.get('Pod tenant-acme/web')),
    ]);
    assert.deepEqual((await store.get('Workload tenant-acme/bucket-art')).status.resources, { [SIZE]: '7Gi' });
    const later = json.warnings.find(({ reason }) => reason === 'saved-later');
    assert.deepEqual(savedIn(later.message.split(' ').at(-1))[0].status.resources, { [SIZE]: '1Gi' });
  });

  it('tells a write whose reply was lost from one that never arrived', async () => {
    const { proxy, store } = sandbox;
    await sandbox.reset([...shop, gone]);
    proxy.fail(/^PATCH /, 'lose-reply');
    proxy.fail(/^DELETE /, () => store.create(acme.pod('gone', 'shop')).then(() => 'reset'));
    const { json } = await sandbox.cozy(REPAIR);
    assert.deepEqual(resultsOf(json), { 'pod-gone': 'dropped', 'pod-web': 'done' });
    assert.deepEqual(
      json.changes.map(({ object }) => object),
      ['Workload tenant-acme/pod-web'],
    );
  });

  it('loses no size to a failure, a lost reply or a kill at either write of a rename', async () => {
    const setUp = () => sandbox.reset([...legacy, acme.workload('bucket-art', 'bucket-art', { [SIZE]: '1Gi' })]);
    assert.equal(await sweep(sandbox, { setUp, command: REPAIR, only: /^(PATCH|DELETE) / }), 6);
    const workloads = await sandbox.store.list('Workload');
    assert.deepEqual(
      workloads.map(({ metadata, status }) => [metadata.name, status.resources]),
      [['bucket-art', { [SIZE]: '7Gi' }]],
    );
  });
});
