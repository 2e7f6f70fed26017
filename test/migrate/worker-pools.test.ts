import assert from 'node:assert/strict';
import path from 'node:path';
import { useSandbox } from '../support/hooks.ts';
import { app, object, renderedBy, stamp } from '../support/objects.ts';
import { workerPool } from '../support/sample-cozystack.ts';
import { ROOT } from '../support/sandbox.ts';
import { plan, undone } from './planning.ts';

const parent = (values) => app('Kubernetes', 'tenant-a/kubernetes-c', values);
const PIN = { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } };
const DEPLOYMENT = 'MachineDeployment tenant-a/kubernetes-c-md0';
const CHILD = 'HelmRelease tenant-a/kubernetes-nodes-c-md0';

describe('migration 56', () => {
  it('adopts the MachineDeployment after the rest of its pool, and creates the child last', async () => {
    const { lines } = await plan(56, [
      parent({}),
      ...workerPool('tenant-a', 'c', 'md0'),
      ...workerPool('tenant-a', 'c', 'md0-large'),
    ]);
    assert.deepEqual(lines, [
      'update KubevirtMachineTemplate tenant-a/kubernetes-c-md0-7c41d9',
      'update WorkloadMonitor tenant-a/kubernetes-c-md0',
      'update MachineHealthCheck tenant-a/kubernetes-c-md0',
      `update ${DEPLOYMENT}`,
      `create ${CHILD}`,
    ]);
  });

  it('copies values unchanged, and defaults none', async () => {
    const pool = {
      minReplicas: 0,
      roles: [],
      logSerialConsole: false,
      diskSize: null,
      storageClass: '',
      maxUnhealthy: 1,
      other: 1,
    };
    const nodeHealthCheck = { maxUnhealthy: '40%', readyFalseTimeout: '5m' };
    const values = {
      nodeGroups: { a: pool },
      storageClass: 'fast',
      nodeHealthCheck,
      images: { kubectl: 'k', other: 'o' },
      host: 'h',
    };
    const [{ object: child }] = (await plan(56, [parent(values)])).changes;
    assert.deepEqual(child.spec.values, {
      cluster: 'c',
      minReplicas: 0,
      roles: [],
      logSerialConsole: false,
      storageClass: 'fast',
      maxUnhealthy: 1,
      readyFalseTimeout: '5m',
    });
  });

  for (const [fault, key, nodeGroups] of [
    ['a dotted name', 'a.b', { 'a.b': {} }],
    ['too long a name', 'x'.repeat(35), { ['x'.repeat(35)]: {} }],
    ['a null value', 'a', { a: null }],
    ['a list for a size', 'a', { a: { diskSize: [] } }],
    ['nodeGroups that are no map', 'a', ['a']],
  ]) {
    it(`only pins a pool with ${fault}, and warns`, async () => {
      const { changes, warned } = await plan(56, [parent({ nodeGroups }), ...workerPool('tenant-a', 'c', key)]);
      const record = changes.pop().object;
      assert.deepEqual(
        changes.map(({ patch }) => patch),
        [PIN, PIN, PIN, PIN],
      );
      assert.match(record.data.unadopted, /^tenant-a\/kubernetes-c( pool '.+')?: .*only pinned.*\n$/);
      assert.deepEqual(warned, ['HelmRelease tenant-a/kubernetes-c']);
    });
  }

  it("refuses another release's object, or with --skip-blocked only pins it", async () => {
    const given = [parent({}), object('MachineDeployment', 'tenant-a/kubernetes-c-md0', renderedBy('tenant-a/other'))];
    assert.deepEqual(
      (await plan(56, given)).blockers.map(({ object: id }) => id),
      [DEPLOYMENT],
    );
    const { blockers, patches, lines } = await plan(56, given, { skipBlocked: true });
    assert.deepEqual([blockers, patches, lines.at(-2)], [[], { 'kubernetes-c-md0': PIN }, `create ${CHILD}`]);
  });

  it('labels a cluster that is known only by its chart, before its pools', async () => {
    const inline = (place, chart) => object('HelmRelease', place, { spec: { chart: { spec: { chart } } } });
    const { lines, patches } = await plan(56, [
      inline('tenant-a/kubernetes-c', 'kubernetes'),
      inline('tenant-a/kubernetes-dashboard', 'kubernetes-dashboard'),
      inline('tenant-a/other', 'kubernetes'),
    ]);
    assert.deepEqual(lines, ['update HelmRelease tenant-a/kubernetes-c', `create ${CHILD}`]);
    assert.deepEqual(Object.values(patches['kubernetes-c'].metadata.labels), ['Kubernetes', 'apps.cozystack.io', 'c']);
  });

  describe('its record', () => {
    const linesOf = ({ changes }) => changes.at(-1).object.data.unadopted.split('\n').slice(0, -1);

    it('is in order, with one line for each finding', async () => {
      const foreign = workerPool('tenant-a', 'c', 'b').map((each) => ({
        ...each,
        metadata: { ...each.metadata, ...renderedBy('tenant-a/other') },
      }));
      const given = [
        app('Kubernetes', 'tenant-b/kubernetes-d', { nodeGroups: 'none' }),
        app('Kubernetes', 'tenant-b/misnamed', { nodeGroups: 'none' }),
        parent({ nodeGroups: { 'z\nz': {}, b: {}, Z: {} } }),
        ...foreign,
      ];
      assert.deepEqual(
        linesOf(await plan(56, given, { skipBlocked: true })).map((line) => line.split(': ')[0]),
        [
          "tenant-a/kubernetes-c pool 'Z'",
          'tenant-a object machinedeployment.cluster.x-k8s.io/kubernetes-c-b',
          'tenant-a object machinehealthcheck.cluster.x-k8s.io/kubernetes-c-b',
          'tenant-a object workloadmonitor.cozystack.io/kubernetes-c-b',
          'tenant-a object kubevirtmachinetemplate.infrastructure.cluster.x-k8s.io/kubernetes-c-b-7c41d9',
          "tenant-a/kubernetes-c pool 'z z'",
          'tenant-b/kubernetes-d',
        ],
      );
    });

    it('leaves out whole lines that a ConfigMap has no room for, and warns', async () => {
      const nodeGroups = Object.fromEntries(['a', 'b', 'c'].map((letter) => [letter.repeat(200_000), {}]));
      const planned = await plan(56, [parent({ nodeGroups })]);
      assert.deepEqual([linesOf(planned).length, planned.warnings.at(-1).reason], [2, 'record-cut']);
    });
  });

  it('late, goes by live MachineDeployments and brings no deleted pool back', async () => {
    const owned = (pool, release) =>
      object('MachineDeployment', `tenant-a/kubernetes-c-${pool}`, {
        ...renderedBy(`tenant-a/${release}`),
        spec: { clusterName: 'kubernetes-c' },
      });
    const given = [
      parent({ nodeGroups: { md0: {}, deleted: {} } }),
      owned('md0', 'kubernetes-nodes-c-md0'),
      owned('stray', 'kubernetes-c'),
      owned('new', 'kubernetes-nodes-c-new'),
    ];
    assert.deepEqual(await undone(56, given), [DEPLOYMENT, 'MachineDeployment tenant-a/kubernetes-c-stray']);
    const { lines, patches } = await plan(56, given, { command: 'repair' });
    assert.deepEqual([lines[0], patches], [`create ${CHILD}`, { 'kubernetes-c-stray': PIN }]);
  });

  describe('on a real cluster', () => {
    const sandbox = useSandbox();
    const helm = (verb, release, chart, ...rest) =>
      sandbox.helm([verb, release, path.join(ROOT, 'test/fixtures/charts', chart), '--namespace', 'tenant-a', ...rest]);
    const dropPoolFromParent = () => helm('upgrade', 'kubernetes-c', 'cluster', '--set', 'poolsMoved=true');

    async function installParent() {
      await sandbox.reset([stamp(56), parent({ nodeGroups: { md0: { minReplicas: 3 } } })], {
        serve: ['MachineDeployment'],
      });
      await helm('install', 'kubernetes-c', 'cluster');
      return sandbox.store.get(DEPLOYMENT);
    }

    it('is needed: without it, helm prunes the MachineDeployment', async () => {
      assert.ok(await installParent());
      await dropPoolFromParent();
      assert.equal(await sandbox.store.get(DEPLOYMENT), undefined);
    });

    it('keeps the MachineDeployment through that upgrade, and lets the child install over it', async () => {
      const before = await installParent();
      await sandbox.cozy('migrate run --to 57 --yes');
      await dropPoolFromParent();
      const child = await sandbox.store.get(CHILD);
      await helm('install', child.metadata.name, 'pool', '--values', sandbox.write('values.json', child.spec.values));
      const after = await sandbox.store.get(DEPLOYMENT);
      assert.deepEqual([after.metadata.uid, after.spec.replicas], [before.metadata.uid, 3]);
    });

    it('records an owner that turns foreign while it writes, if told to go on', async () => {
      await sandbox.reset([stamp(56), parent({}), ...workerPool('tenant-a', 'c', 'md0')]);
      sandbox.proxy.before(/^PATCH .*machinedeployments/, () =>
        sandbox.store.patch(DEPLOYMENT, { metadata: renderedBy('tenant-a/other') }),
      );
      await sandbox.cozy('migrate run --to 57 --yes --skip-blocked');
      const { data } = await sandbox.store.get('ConfigMap cozy-system/cozystack-migration-56-unadopted');
      assert.match(data.unadopted, /^tenant-a object machinedeployment\S+md0: .*"other".*\n$/);
    });

    it('stops, with no child and no stamp, if an owner turns foreign after writing has begun', async () => {
      await sandbox.reset([stamp(56), parent({}), ...workerPool('tenant-a', 'c', 'md0')]);
      sandbox.proxy.before(/^PATCH .*machinedeployments/, () =>
        sandbox.store.patch(DEPLOYMENT, { metadata: renderedBy('tenant-a/other') }),
      );
      const { stderr, json } = await sandbox.cozy('migrate run --to 57 --yes -o json', { exit: 1 });
      assert.match(stderr, /migration 56.*\n.*kubernetes-c-md0: it belongs to Helm release "other"/);
      assert.deepEqual(
        [json.stamp, json.migrations[0].changes.length, await sandbox.store.get(CHILD)],
        [56, 3, undefined],
      );
    });
  });
});
