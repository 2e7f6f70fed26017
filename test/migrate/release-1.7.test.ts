import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parseJson, stringifyJson } from '../../src/lib/base/json.ts';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { app, object, operator, renderedBy, stamp, volumeClaim } from '../support/objects.ts';
import { hotpluggedVm, httpCacheApplication, packagesSource, sinceV16 } from '../support/sample-cozystack.ts';
import { plan, undone } from './planning.ts';

const reasons = (findings) => findings.map(({ reason }) => reason);
const objectsOf = (findings) => findings.map(({ object: id }) => id);
const PACKAGE = 'Package cozystack.http-cache-application';
const PACKAGE_SOURCE = 'PackageSource cozystack.http-cache-application';
const FROZEN = 'OCIRepository cozy-system/cozystack-packages-http-cache';
const ROLE = 'ClusterRole cozy:tenant:admin:http-cache-frozen';

describe('migration 57', () => {
  const limit = (volumeSizeLimitMB) => ({ master: { volumeSizeLimitMB } });
  for (const [values, pinned, warnings] of [
    [undefined, true, []],
    [{ master: null }, true, []],
    ...['400', 0, 30_001, 1.5, null, 2n ** 60n].map((invalid) => [limit(invalid), true, []]),
    [limit(1000), false, []],
    [limit(30_000), false, ['limit-takes-effect']],
    [{ master: [] }, false, ['not-pinned']],
    ['text', true, ['values-replaced']],
  ]) {
    it(`${pinned ? 'pins' : 'leaves'} ${stringifyJson(values)}`, async () => {
      const planned = await plan(57, [app('SeaweedFS', 'tenant-a/s', values)]);
      assert.deepEqual(
        [planned.patches.s, reasons(planned.warnings)],
        [pinned ? { spec: { values: limit(1000) } } : undefined, warnings],
      );
    });
  }

  it('warns of values from elsewhere, and pins all the same', async () => {
    const from = (name, source) => app('SeaweedFS', `tenant-a/${name}`, {}, { spec: { valuesFrom: [source] } });
    const usual = { kind: 'Secret', name: 'cozystack-values' };
    const { changes, warned } = await plan(57, [from('usual', usual), from('own', { ...usual, valuesKey: 'mine' })]);
    assert.deepEqual([changes.length, warned], [2, ['HelmRelease tenant-a/own']]);
  });
});

describe('migration 58', () => {
  const instance = app('HTTPCache', 'tenant-a/http-cache-web');
  const inUse = [instance, ...httpCacheApplication()];
  const frozen = object('OCIRepository', 'cozy-system/cozystack-packages-http-cache');
  const digest = (digit) => `sha256:${digit.repeat(64)}`;

  it('creates the frozen source before anything points at it', async () => {
    const { lines } = await plan(58, [...inUse, packagesSource()]);
    assert.deepEqual(lines, [`create ${FROZEN}`, `update ${PACKAGE_SOURCE}`, `update ${PACKAGE}`, `create ${ROLE}`]);
  });

  it("takes a tag's digest from the revision, never from the artifact's checksum, and warns", async () => {
    const status = { artifact: { revision: `v1.6.2@${digest('a')}`, digest: digest('b') } };
    const { changes, warnings } = await plan(58, [...inUse, packagesSource({ tag: 'v1.6.2' }, { status })]);
    assert.deepEqual(
      [changes[0].object.spec.ref, reasons(warnings)],
      [{ digest: digest('a') }, ['frozen', 'digest-from-status']],
    );
  });

  for (const [lack, given, blocked] of [
    ['source', inUse, 'OCIRepository cozy-system/cozystack-packages'],
    ['digest', [...inUse, packagesSource({ tag: 'v1.6.2' })], 'OCIRepository cozy-system/cozystack-packages'],
    ['PackageSource', [instance, packagesSource()], PACKAGE_SOURCE],
  ]) {
    it(`refuses with no ${lack}, or with --skip-blocked writes nothing`, async () => {
      assert.deepEqual(objectsOf((await plan(58, given)).blockers), [blocked]);
      const { lines, blockers, warned } = await plan(58, given, { skipBlocked: true });
      assert.deepEqual([lines, blockers, warned], [[], [], [blocked]]);
    });
  }

  it('late, never freezes what may be the new artifact, and never removes a frozen application', async () => {
    const given = [...inUse, packagesSource()];
    const { lines, blockers } = await plan(58, given, { command: 'repair' });
    assert.deepEqual([await undone(58, given), lines, objectsOf(blockers)], [[FROZEN], [], [FROZEN]]);
    assert.deepEqual(await undone(58, [instance, frozen]), [PACKAGE_SOURCE, ROLE]);
    assert.deepEqual((await plan(58, [...httpCacheApplication(), frozen], { command: 'repair' })).lines, []);
  });
});

describe('migration 59', () => {
  it("appends in the instance's order, and no disk that the VM has", async () => {
    const [vm, instance] = hotpluggedVm('tenant-a/w', ['b', 'a']);
    vm.spec.template.spec.domain.devices.disks.push({ name: 'a' });
    const { volumes, domain } = (await plan(59, [vm, instance])).patches.w.spec.template.spec;
    assert.deepEqual(volumes, instance.spec.volumes);
    assert.deepEqual(
      domain.devices.disks.map(({ name }) => name),
      ['system', 'a', 'b'],
    );
  });

  it('passes over an instance that is not running', async () => {
    const [vm, instance] = hotpluggedVm('tenant-a/w', ['a']);
    assert.deepEqual((await plan(59, [vm, { ...instance, status: { phase: 'Failed' } }])).lines, []);
  });

  it('refuses a VMInstance, whose chart would drop the copy', async () => {
    const given = hotpluggedVm('tenant-a/vm-instance-till', ['scratch'], renderedBy('tenant-a/vm-instance-till'));
    assert.match((await plan(59, given)).blockers[0].message, /scratch.*removevolume/);
    const { lines, blockers, warned } = await plan(59, given, { skipBlocked: true });
    assert.deepEqual([lines.length, blockers, warned], [1, [], ['VirtualMachine tenant-a/vm-instance-till']]);
  });
});

describe('migration 60', () => {
  const recordOf = ({ patches }) =>
    patches['cozystack-version']?.metadata.annotations['cozystack.io/migration-60-needs-attention'];

  for (const [version, running, written, note, refused = false] of [
    [undefined, undefined],
    [undefined, '7.3.63', 'v7.3'],
    ['', '7.4.9', 'v7.4', 'cluster.version:7.4.9->7.4.1'],
    ['v7.4', '7.4.9', undefined, 'cluster.version:7.4.9->7.4.1'],
    ['v7.3', '7.4.1', undefined, 'cluster.version:7.4.1->7.3.63'],
    ['v7.3', 7.4],
    ['v8', '7.4.1', undefined, 'version:v8'],
    [undefined, '7.10.0', undefined, 'cluster.version:7.10.0'],
    [undefined, { line: 7 }, undefined, 'cluster.version:{"line":7}'],
    [undefined, '7.1.67', undefined, 'cluster.version:7.1.67', true],
    ['v7.3', '6.3.25', undefined, 'cluster.version:6.3.25->7.3.63', true],
  ]) {
    it(`with version ${stringifyJson(version)} and cluster.version ${stringifyJson(running)}`, async () => {
      const given = [stamp(60), app('FoundationDB', 't/f', { version, cluster: { version: running } })];
      const planned = await plan(60, given, { skipBlocked: true });
      assert.deepEqual(
        [planned.patches.f?.spec.values, recordOf(planned)],
        [written && { version: written }, note && `t/f=${note}`],
      );
      assert.deepEqual(objectsOf((await plan(60, given)).blockers), refused ? ['HelmRelease t/f'] : []);
      assert.deepEqual((await plan(60, given, { command: 'repair' })).blockers, []);
    });
  }

  it('notes the other charts, known by label or by name and chart, in order', async () => {
    const inline = {
      spec: { chart: { spec: { chart: 'opensearch' } }, values: { version: null, images: { b: '2', a: '1', c: '' } } },
    };
    const given = [
      stamp(60),
      app('FoundationDB', 't/z', []),
      object('HelmRelease', 't/opensearch-o', inline),
      object('HelmRelease', 't/own', inline),
    ];
    assert.equal(
      recordOf(await plan(60, given)),
      't/opensearch-o=images.a:1;images.b:2,t/opensearch-o=version:null,t/z=values-not-an-object',
    );
  });

  it('leaves out whole entries that the annotation has no room for, and warns', async () => {
    const long = (name) => app('Kubernetes', `t/${name}`, { images: { a: 'x'.repeat(150_000) } });
    const planned = await plan(60, [stamp(60), long('a'), long('b')]);
    assert.deepEqual([recordOf(planned).length, planned.warnings.at(-1).reason], [150_013, 'record-cut']);
  });
});

describe("one tenant's odd object", () => {
  it('is named if it is nested too deep to be judged', async () => {
    const values = JSON.parse(`${'{"a":'.repeat(9000)}1${'}'.repeat(9000)}`);
    for (const slot of [39, 56, 60])
      assert.deepEqual(objectsOf((await plan(slot, [app('Kubernetes', 't/kubernetes-c', values)])).blockers), [
        'HelmRelease t/kubernetes-c',
      ]);
  });

  it('is named if it would give a label that the server refuses', async () => {
    const spec = { managedMetadata: { labels: { 'apps.cozystack.io/application.name': 'my metrics' } } };
    const { lines, warned } = await plan(51, [object('VMCluster', 't/m', { spec }), volumeClaim('t/vmstorage-m-0')]);
    assert.deepEqual([lines, warned], [[], ['PersistentVolumeClaim t/vmstorage-m-0']]);
  });
});

describe('from v1.6 to v1.7 on a real cluster', () => {
  const sandbox = useSandbox();

  it('needs no Job, and leaves nothing undone', async () => {
    await sandbox.reset([stamp(54), operator('v1.7.3'), ...sinceV16()]);
    const { json } = await sandbox.cozy('migrate run --yes -o json');
    const withWork = json.migrations.filter(({ mode, changes }) => mode === 'native' && changes.length);
    assert.deepEqual([json.stamp, withWork.length], [61, 7]);
    await sandbox.cozy('migrate verify 54 55 56 58 60');
  });

  it('keeps nulls, empty maps and long integers in what it changes, copies and saves', async () => {
    const beside = { unset: null, empty: {}, long: 2n ** 53n + 1n, list: [{ unset: null, long: -(2n ** 62n) }] };
    const create = (...items) =>
      sandbox.kubectl('create -f -', { input: stringifyJson({ apiVersion: 'v1', kind: 'List', items }) });
    const valuesOf = async (name) =>
      parseJson(
        (await sandbox.kubectl(`get --raw /apis/helm.toolkit.fluxcd.io/v2/namespaces/t/helmreleases/${name}`)).stdout,
      ).spec.values;
    await sandbox.reset([stamp(56), object('Namespace', 't')], { serve: ['HelmRelease'] });
    await create(
      app('Kubernetes', 't/kubernetes-c', { nodeGroups: { a: { kubelet: beside } } }),
      app('SeaweedFS', 't/seaweedfs', { ...beside, master: beside }),
    );
    const { json } = await sandbox.cozy('migrate run --to 58 --yes -o json');
    assert.deepEqual(await valuesOf('kubernetes-nodes-c-a'), { cluster: 'c', kubelet: beside });
    assert.deepEqual(await valuesOf('seaweedfs'), { ...beside, master: { ...beside, volumeSizeLimitMB: 1000 } });
    assert.deepEqual(parseJson(readFileSync(json.migrations[1].backup, 'utf8')).items[0].spec.values.master, beside);
  });

  it('deletes what the HTTPCache Package installed only once that is gone, and also what it made meanwhile', async () => {
    const given = httpCacheApplication().filter(({ kind }) => kind !== 'ApplicationDefinition');
    await sandbox.reset([stamp(58), ...given], { serve: ['ApplicationDefinition'] });
    await sandbox.store.patch(PACKAGE, { metadata: { finalizers: ['example.org/slow'] } });
    const running = sandbox.cozy('migrate run --to 59 --yes');
    const isWaiting = () =>
      sandbox.proxy.lines.join('\n').match(/^DELETE .*\/packages\/[^]*^GET .*\/packages\/[^]*^GET .*\/packages\//m);
    await eventually('the wait', isWaiting);
    assert.ok(await sandbox.store.get('HelmRelease cozy-system/http-cache-rd'));
    await sandbox.store.create(object('ApplicationDefinition', 'http-cache'));
    await sandbox.store.patch(PACKAGE, { metadata: { finalizers: null } });
    await running;
    assert.deepEqual(
      [await sandbox.store.list('ApplicationDefinition'), await sandbox.store.list('HelmRelease')],
      [[], []],
    );
  });

  it('does not put back a volume that is detached just before the write', async () => {
    const [vm, instance] = hotpluggedVm('t/w', ['a']);
    await sandbox.reset([stamp(59), vm, instance]);
    sandbox.proxy.before(/^PATCH .*\/virtualmachines\//, async () => {
      await sandbox.store.patch('VirtualMachineInstance t/w', { spec: vm.spec.template.spec });
      await sandbox.store.patch('VirtualMachine t/w', { status: { ready: true } });
    });
    await sandbox.cozy('migrate run --to 60 --yes');
    assert.deepEqual((await sandbox.store.get('VirtualMachine t/w')).spec, vm.spec);
  });
});
