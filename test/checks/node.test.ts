import assert from 'node:assert/strict';
import fc from 'fast-check';
import { judgeQuorum } from '../../src/lib/checks/node/quorum.ts';
import { judgeEviction } from '../../src/lib/checks/node/vms.ts';
import { useSandbox } from '../support/hooks.ts';
import { condition, node, object } from '../support/objects.ts';
import { boundClaim, controlledBy, gist, linstorController, nodeCheck, replica, resultOf, running } from './support.ts';

const CORDONED = { spec: { unschedulable: true } };

function instance(place, { nodeName = 'w1', phase = 'Running', strategy, migratable } = {}) {
  const conditions = migratable === undefined ? [] : [condition('LiveMigratable', migratable, { message: 'a GPU' })];
  return object('VirtualMachineInstance', place, {
    spec: { evictionStrategy: strategy },
    status: { nodeName, phase, conditions },
  });
}

function tightBudget(place, matchLabels) {
  return object('PodDisruptionBudget', place, {
    spec: { selector: { matchLabels } },
    status: { observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 },
  });
}

describe('quorum', () => {
  it('passes exactly when a majority stays Ready, and fails only on members that are down', () => {
    const peer = fc.record({
      ready: fc.boolean(),
      controlPlane: fc.boolean(),
      spec: fc.record({ unschedulable: fc.boolean() }),
    });
    fc.assert(
      fc.property(fc.boolean(), fc.array(peer, { maxLength: 8 }), (ready, peers) => {
        const others = peers.map((traits, index) => node(`n${index}`, traits));
        const { verdict, findings } = judgeQuorum(node('me', { controlPlane: true, ready }), others);
        const up = peers.filter((one) => one.controlPlane && one.ready).length;
        const down = peers.flatMap((one, index) => (one.controlPlane && !one.ready ? [`Node n${index}`] : []));
        const expected = up > down.length + 1 ? ['pass'] : down.length ? ['fail', ...down] : ['warn', 'Node me'];
        assert.deepEqual([verdict, ...findings.map(({ object }) => object)], expected);
      }),
    );
  });

  it('does not apply to a worker', () => {
    assert.equal(judgeQuorum(node('w1'), [node('cp1', { controlPlane: true, ready: false })]).verdict, 'skipped');
  });
});

describe('the eviction of a VM', () => {
  for (const [strategy, byDefault, migratable, reason] of [
    [undefined, undefined, true, 'shutdown'],
    [undefined, 'LiveMigrate', true, undefined],
    [undefined, 'LiveMigrate', undefined, 'not-migratable'],
    ['None', 'LiveMigrate', true, 'shutdown'],
    ['LiveMigrate', 'None', false, 'not-migratable'],
    ['LiveMigrateIfPossible', undefined, true, undefined],
    ['LiveMigrateIfPossible', undefined, false, 'shutdown'],
    ['External', 'LiveMigrate', true, 'external'],
  ]) {
    it(`is ${reason ?? 'a migration'} for strategy ${strategy}, default ${byDefault}, migratable ${migratable}`, () => {
      assert.equal(judgeEviction(instance('t/vm', { strategy, migratable }), byDefault)?.reason, reason);
    });
  }
});

describe('node check', () => {
  const sandbox = useSandbox();
  const check = async (id) => gist(await nodeCheck(sandbox, id, 'w1'));

  it('leaves out the pods that a drain does not evict, and warns of those that nothing brings back', async () => {
    await sandbox.reset([
      node('w1'),
      tightBudget('t/all', {}),
      running('t/agent', 'w1', { ownerReferences: controlledBy('DaemonSet') }),
      running('t/static', 'w1', { ownerReferences: [], annotations: { 'kubernetes.io/config.mirror': 'hash' } }),
      running('t/launcher', 'w1', { labels: { 'kubevirt.io': 'virt-launcher' } }),
      running('t/done', 'w1', { ownerReferences: [], status: { phase: 'Succeeded' } }),
      running('t/far', 'w2', { ownerReferences: [] }),
      running('t/adopted', 'w1', { ownerReferences: [{ ...controlledBy('DaemonSet')[0], controller: false }] }),
    ]);
    assert.deepEqual(await check('budgets'), ['fail', 'Pod t/adopted: fail blocked']);
    assert.deepEqual(await check('bare-pods'), ['warn', 'Pod t/adopted: warn no-controller']);
  });

  it('lets a PostgreSQL primary go only if a real standby runs on a node that takes work', async () => {
    const of = (name, more) => ({ labels: { 'cnpg.io/cluster': name, ...more } });
    const primary = { 'cnpg.io/instanceRole': 'primary' };
    const held = ['cordoned', 'foreign', 'local', 'pooled', 'unready'];
    await sandbox.reset([
      node('w1'),
      node('w2'),
      node('w3', CORDONED),
      tightBudget('t/primaries', primary),
      ...[...held, 'sound'].map((name) => running(`t/${name}`, 'w1', of(name, primary))),
      running('t/cordoned-2', 'w3', of('cordoned')),
      running('other/foreign-2', 'w2', of('foreign')),
      running('t/local-2', 'w1', of('local')),
      running('t/pooled-rw', 'w2', of('pooled', { 'cnpg.io/poolerName': 'rw' })),
      running('t/unready-2', 'w2', { ...of('unready'), ready: false }),
      running('t/sound-2', 'w2', of('sound')),
    ]);
    const expected = [...held.map((name) => `Pod t/${name}: fail blocked`), 'Pod t/sound: warn switchover'];
    assert.deepEqual(await check('budgets'), ['fail', ...expected.sort()]);
  });

  it('fails a VM that has nowhere to migrate to', async () => {
    await sandbox.reset([
      node('w1'),
      node('w2', CORDONED),
      node('w3', { ready: false }),
      object('KubeVirt', 'cozy-kubevirt/kubevirt', { spec: { configuration: { evictionStrategy: 'LiveMigrate' } } }),
      instance('t/here', { migratable: true }),
      instance('t/ended', { phase: 'Failed' }),
      instance('t/there', { nodeName: 'w2' }),
    ]);
    assert.deepEqual(await check('vms'), ['fail', 'VirtualMachineInstance t/here: fail nowhere-to-go']);
    assert.deepEqual(await check('peers'), ['warn', 'Node w2: warn cordoned', 'Node w3: warn not-ready']);
    await sandbox.store.patch('Node w2', { spec: { unschedulable: false } });
    assert.deepEqual(await check('vms'), ['pass']);
  });

  describe('replicas', () => {
    beforeEach(() =>
      sandbox.reset([sandbox.kubelet.node('w1'), ...linstorController('w1'), boundClaim('t/db', 'pvc-last')]),
    );

    it('finds the last good copy and the only one, and counts no diskless replica', async () => {
      const resources = [
        replica('pvc-last', 'w1', ['UpToDate']),
        replica('pvc-last', 'w2', ['SyncTarget(41.00%)']),
        replica('pvc-last', 'w3', ['Diskless'], ['DISKLESS', 'TIE_BREAKER']),
        replica('pvc-half', 'w1', ['UpToDate', 'UpToDate']),
        replica('pvc-half', 'w2', ['UpToDate', 'Inconsistent']),
        replica('pvc-local', 'w1', []),
        replica('pvc-lone', 'w1', ['UpToDate']),
        replica('pvc-lone', 'w2', ['Diskless'], ['DISKLESS']),
        replica('pvc-behind', 'w1', ['Outdated']),
        replica('pvc-behind', 'w2', ['Inconsistent']),
        replica('pvc-client', 'w1', ['Diskless'], ['DISKLESS']),
        replica('pvc-client', 'w2', ['UpToDate']),
        replica('pvc-sound', 'w1', ['UpToDate']),
        replica('pvc-sound', 'w2', ['UpToDate']),
      ];
      sandbox.kubelet.answer(/resource list/, { stdout: [resources] });
      assert.deepEqual(await check('replicas'), [
        'fail',
        'PersistentVolumeClaim t/db: fail last-replica',
        'Resource pvc-half: fail last-replica',
        'Resource pvc-local: warn unreplicated',
        'Resource pvc-lone: warn unreplicated',
      ]);
    });

    it('is unknown when LINSTOR answers with an error, and the other checks still run', async () => {
      sandbox.kubelet.answer(/resource list/, { stdout: [{ ret_code: -1, message: 'the database is locked' }] });
      const { json } = await sandbox.cozy('node check w1 -o json', { exit: 1 });
      assert.match(resultOf(json, 'replicas').summary, /database is locked/);
      assert.deepEqual(
        json.checks.map(({ id, verdict }) => `${id} ${verdict}`),
        ['node pass', 'quorum skipped', 'peers pass', 'budgets pass', 'bare-pods pass', 'vms pass', 'replicas unknown'],
      );
      assert.deepEqual(sandbox.proxy.writes, []);
    });
  });

  it('never passes a node that does not exist, or that may not', async () => {
    await sandbox.reset([node('w1')]);
    const { stdout, stderr } = await sandbox.cozy('node check wl -o json', { exit: 1 });
    assert.equal(stdout, '');
    assert.match(stderr, /Node wl does not exist\n.*has w1/);
    sandbox.proxy.fail(/nodes$/, 500);
    await assert.rejects(nodeCheck(sandbox, 'budgets', 'wl'), /cannot list Node/);
  });
});
