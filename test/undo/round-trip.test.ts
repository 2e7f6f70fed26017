// Run, then undo, gives the cluster back as it was, however the undo is disturbed.
import assert from 'node:assert/strict';
import path from 'node:path';
import fc from 'fast-check';
import { useSandbox } from '../support/hooks.ts';
import { app, object, stamp } from '../support/objects.ts';
import {
  fluxAddon,
  lateV17Work,
  packagesSource,
  platformRelease,
  sinceV10,
  workerPool,
} from '../support/sample-cozystack.ts';
import { ROOT } from '../support/sandbox.ts';
import { idOf } from '../support/store.ts';
import { SIZE, tenant } from '../workloads/objects.ts';

const FINALIZER = 'finalizers.fluxcd.io';
const cluster = (values) =>
  app('Kubernetes', 'tenant-a/kubernetes-c', values, { labels: { 'apps.cozystack.io/application.name': 'c' } });

/** Any part of `objects`, each with or without others' marks and odd values beside what is changed. */
const variantsOf = (objects) =>
  fc.tuple(...objects.map(() => fc.constantFrom('plain', 'plain', 'marked', 'marked', 'absent'))).map((ways) =>
    objects.flatMap((original, index) => {
      if (ways[index] !== 'marked') return ways[index] === 'plain' ? [original] : [];
      const marked = structuredClone(original);
      marked.metadata.annotations = { ...marked.metadata.annotations, 'example.org/note': 'theirs' };
      if (marked.spec?.values) Object.assign(marked.spec.values, { unset: null, empty: {}, items: [{ inner: null }] });
      return [marked];
    }),
  );

describe('undo', () => {
  const sandbox = useSandbox();

  /** Gives the slots, or for a repair the actions, that had something to take back. */
  async function roundTrip(objects, command) {
    await sandbox.reset(objects);
    const before = await sandbox.store.snapshot();
    const { json } = await sandbox.cozy(`${command} --yes -o json`);
    const changes =
      json.migrations?.flatMap(({ slot, changes: own }) => own.map((change) => ({ ...change, slot }))) ?? json.changes;
    await sandbox.cozy('undo --yes');
    const kept = new Set(changes.flatMap(({ undo, object: id }) => (undo === 'kept' ? [id] : [])));
    assert.deepEqual([...kept], []);
    assert.deepEqual(await sandbox.store.snapshot(), before);
    return changes.map(({ slot, action }) => slot ?? action);
  }

  it('of every reversible migration gives the cluster back', async function () {
    this.timeout(600_000);
    const sample = [...sinceV10(), ...lateV17Work(), packagesSource()];
    const frozen = [...sample, app('HTTPCache', 'tenant-shop/http-cache-web')];
    const needed = (each) =>
      each.kind === 'OCIRepository' || idOf(each) === 'HelmRelease cozy-system/cozystack-platform';
    // Between them are the migrations that are kept or irreversible.
    const stretches = [
      [34, 37],
      [39, 40],
      [41, 46],
      [47, 54],
      [55, 59],
      [60, 61],
    ];
    const exercised = new Set();
    for (const [from, to] of stretches) {
      const varied = variantsOf(sample.filter((each) => !needed(each))).map((some) => [
        ...some,
        ...sample.filter(needed),
      ]);
      const examples = [[sample], ...(to === 59 ? [[frozen]] : [])];
      await fc.assert(
        fc.asyncProperty(varied, async (objects) => {
          for (const slot of await roundTrip([stamp(from), ...objects], `migrate run --to ${to}`)) exercised.add(slot);
        }),
        { examples, numRuns: examples.length + 1, endOnFailure: true },
      );
    }
    assert.deepEqual(
      [...exercised].sort(),
      [34, 35, 36, 39, 41, 43, 44, 45, 47, 48, 49, 51, 52, 53, 55, 56, 57, 58, 60],
    );
  });

  it('of any repair of Workloads gives the cluster back', async function () {
    this.timeout(300_000);
    const a = tenant('tenant-a');
    const [claim, other] = [a.claim('bucket-logs'), a.claim('bucket-media')];
    const sources = [
      claim,
      other,
      a.monitor('db'),
      a.monitor('bucket-logs'),
      a.monitor('bucket-media'),
      a.pod('db-1', 'db'),
    ];
    const workloads = [
      a.workload('pod-db-1', 'db', { cpu: '1' }),
      a.workload('pvc-gone', 'db', { storage: '1Gi' }),
      a.workload('bucket-bucket-logs', 'bucket-logs', { [SIZE]: '7' }, [claim]),
      a.workload('bucket-bucket-media', 'bucket-media', { [SIZE]: '9' }, [other]),
      a.workload('bucket-media', 'bucket-media', { [SIZE]: '1' }),
    ];
    const actions = new Set();
    await fc.assert(
      fc.asyncProperty(variantsOf(workloads), async (some) => {
        for (const action of await roundTrip(
          [...sources, ...some],
          'workloads adopt-orphans --prune --bucket-names short',
        ))
          actions.add(action);
      }),
      { examples: [[workloads]], numRuns: 3, endOnFailure: true },
    );
    assert.deepEqual([...actions].sort(), ['create', 'delete', 'update']);
  });

  it('that is killed at any write ends the same after a second run', async function () {
    this.timeout(600_000);
    const addon = fluxAddon('tenant-a/kubernetes-c-fluxcd', { status: { storageNamespace: 'cozy-fluxcd' } });
    const [deployment] = workerPool('tenant-a', 'c', 'md0');
    await sandbox.reset([stamp(55), platformRelease(), addon, cluster({}), deployment]);
    const before = await sandbox.store.snapshot();
    // A kill at a read leaves what a kill at the write before it does.
    const isWrite = ({ line }) => !/^(GET|TRY) |selfsubjectreviews|\/leases|kubectl-cozy-journal/.test(line);
    let kills = 0;
    for (let exit; exit !== 0; kills++) {
      await sandbox.cozy('migrate run --to 57 --yes');
      let seen = 0;
      const running = sandbox.cozy('undo --yes', { exit: 'any' });
      sandbox.proxy.fail(
        (request) => isWrite(request) && seen++ === kills,
        () => running.child.kill('SIGKILL') && 'lose-reply',
      );
      ({ exit } = await running);
      sandbox.proxy.clear();
      await sandbox.cozy('undo --yes');
      assert.deepEqual(await sandbox.store.snapshot(), before, `killed at write ${kills}`);
    }
    assert.ok(kills > 10);
  });

  it("of 56 leaves the workers in place after Helm has installed the pool's chart, which an uninstall does not", async () => {
    const [POOL, CHILD] = ['MachineDeployment tenant-a/kubernetes-c-md0', 'kubernetes-nodes-c-md0'];
    const install = (release, chart, ...rest) =>
      sandbox.helm(['install', release, path.join(ROOT, 'test/fixtures/charts', chart), '-n', 'tenant-a', ...rest]);
    await sandbox.reset(
      [stamp(56), cluster({ nodeGroups: { md0: { minReplicas: 3 } } }), object('Namespace', 'tenant-a')],
      { serve: ['MachineDeployment'] },
    );
    await install('kubernetes-c', 'cluster');
    const before = await sandbox.store.get(POOL);
    await sandbox.cozy('migrate run --to 57 --yes');
    const child = await sandbox.store.patch(`HelmRelease tenant-a/${CHILD}`, { metadata: { finalizers: [FINALIZER] } });
    await install(CHILD, 'pool', '--values', sandbox.write('values.json', child.spec.values));

    await sandbox.cozy('undo --yes');
    // Flux uninstalls what is left waiting on its finalizer.
    assert.equal(await sandbox.store.get(`HelmRelease tenant-a/${CHILD}`), undefined);
    const { metadata } = await sandbox.store.get(POOL);
    assert.deepEqual([metadata.uid, metadata.annotations], [before.metadata.uid, before.metadata.annotations]);
    await sandbox.helm(['uninstall', CHILD, '-n', 'tenant-a']);
    assert.equal(await sandbox.store.get(POOL), undefined);
  });
});
