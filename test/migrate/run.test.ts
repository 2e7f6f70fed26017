import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { pathOfPointer } from '../../src/lib/operation/fields.ts';
import { useSandbox } from '../support/hooks.ts';
import { app, helmRevision, object, operator, stamp } from '../support/objects.ts';
import { fluxAddon, linstorAdmission, platformRelease, sinceV10, workerPool } from '../support/sample-cozystack.ts';
import { sweep } from '../support/sweep.ts';
import { openTerminal } from '../support/tmux.ts';

const STAMP = 'ConfigMap cozy-system/cozystack-version';
const PLATFORM = 'HelmRelease cozy-system/cozystack-platform';
const LOCK = 'Lease cozy-system/kubectl-cozy-migrate';
const STAMPING = /^PATCH .*cozystack-version$/;

describe('migrate run', () => {
  const sandbox = useSandbox();
  const stampNow = async () => (await sandbox.store.get(STAMP)).data.version;
  const moveStamp = (version) => sandbox.store.patch(STAMP, { data: { version } });

  it('does, from 34 to 57, change for change what its preview showed, and leaves nothing undone', async () => {
    await sandbox.reset([stamp(34), ...sinceV10()], { serve: ['Sidebar'] });
    const preview = (await sandbox.cozy('migrate run --to 57 --dry-run -o json')).json;
    assert.deepEqual(sandbox.proxy.writes, []);
    const run = (await sandbox.cozy('migrate run --to 57 --yes -o json')).json;
    const work = ({ migrations }) => migrations.map(({ slot, changes, warnings }) => ({ slot, changes, warnings }));
    assert.deepEqual(work(run), work(preview));
    // The report could agree with the preview and both be wrong, so each field is also looked for in what was sent.
    const sent = sandbox.proxy.requests.filter(({ line }) => line.startsWith('PATCH '));
    const updates = preview.migrations.flatMap(({ changes }) => changes).filter(({ action }) => action === 'update');
    for (const { object: id, fields } of updates) {
      const patches = sent
        .filter(({ line }) => line.endsWith(`/${id.split(/[ /]/).at(-1)}`))
        .map(({ body }) => JSON.parse(body));
      for (const { path, to = null } of fields) {
        const written = patches.map((patch) =>
          pathOfPointer(path).reduce((part, key) => (part === null ? null : part?.[key]), patch),
        );
        assert.ok(
          written.some((value) => isDeepStrictEqual(value, to)),
          `${id} ${path}`,
        );
      }
    }
    const isOwn = ({ line }) => /cozystack-version|cozystack-platform|kubectl-cozy-/.test(line);
    assert.equal(sent.filter((request) => !isOwn(request)).length, updates.length);
    // 42 is the stamp's own label, 50 has no legacy etcd, and 43 has done the work of 53.
    assert.deepEqual(
      run.migrations.filter(({ changes }) => !changes.length).map(({ slot }) => slot),
      [42, 50, 53],
    );
    assert.deepEqual(
      [run.stamp, await sandbox.store.get(LOCK), (await sandbox.store.get(PLATFORM)).spec.suspend],
      [57, undefined, undefined],
    );

    const child = await sandbox.store.get('HelmRelease tenant-shop/kubernetes-nodes-prod-gpu');
    assert.deepEqual([child.spec.values.diskSize, child.spec.values.version], ['80Gi', 'v1.31']);
    const [saved] = JSON.parse(readFileSync(run.migrations.find(({ slot }) => slot === 46).backup)).items;
    assert.equal(saved.spec.values.version, 'v1.30');
    await sandbox.cozy('migrate verify');
  });

  it('loses nothing to a fault, a lost reply or a kill', async function () {
    this.timeout(300_000);
    const given = [
      stamp(55),
      platformRelease({ suspend: false }),
      app('Kubernetes', 'tenant-a/kubernetes-c', {}),
      fluxAddon('tenant-a/flux'),
    ];
    await sweep(sandbox, {
      setUp: () => sandbox.reset([...given, workerPool('tenant-a', 'c', 'md0').at(-1)]),
      command: 'migrate run --to 57 --yes',
      only: /machinedeployments|^POST .*helmreleases|^PATCH .*(cozystack-version|cozystack-platform)|^DELETE .*flux/,
    });
  });

  it('asks on a terminal, and writes only after a yes', async () => {
    await sandbox.reset([stamp(52), linstorAdmission()]);
    const command = 'kubectl cozy migrate run --to 53';
    const terminal = openTerminal(sandbox, `${command}; echo "[first $?]"; ${command}`);
    try {
      assert.match(await terminal.shows(/\(y\/N\)/), /Context: +sandbox[^]*- delete Deployment cozy-linstor/);
      terminal.press('Enter');
      await terminal.shows(/\[first 1\][^]*\(y\/N\)/);
      assert.deepEqual(sandbox.proxy.writes, []);
      terminal.press('y', 'Enter');
      await terminal.shows(/\[exit 0\]/);
      assert.equal(await stampNow(), '53');
    } finally {
      terminal.close();
    }
  });

  it('writes nothing without --yes and a terminal, or with MIGRATION_DRY_RUN', async () => {
    await sandbox.reset([stamp(52), linstorAdmission()]);
    await sandbox.cozy('migrate run --to 53', { exit: 2, input: 'y\n' });
    await sandbox.cozy('migrate run --to 53 --yes', { env: { MIGRATION_DRY_RUN: '1' } });
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('lists every blocker in a preview, and refuses the run for them before any write', async () => {
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'migration', image: 'migrations' }] } };
    await sandbox.reset([
      stamp(53),
      operator('v1.6.2'),
      object('Job', 'cozy-system/cozystack-migration-hook', { spec: { template } }),
      object('Lease', 'cozy-system/kubectl-cozy-migrate', { spec: { holderIdentity: 'elsewhere/1' } }),
    ]);
    const { json } = await sandbox.cozy('migrate run --to 62 --dry-run -o json', { exit: 3 });
    assert.deepEqual(
      json.blockers.map(({ reason }) => reason),
      ['ahead', 'no-image', 'hook', 'lock'],
    );
    await sandbox.cozy('migrate run --to 62 --yes', { exit: 1 });
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('takes the next stamp for its own only after a lost reply', async () => {
    await sandbox.reset([stamp(52)]);
    sandbox.proxy.fail(STAMPING, 'lose-reply', { times: 1 });
    sandbox.proxy.before(
      (request) => request.body.includes('"version":"54"'),
      () => moveStamp('54'),
    );
    const { json, stderr } = await sandbox.cozy('migrate run --to 55 --yes -o json', { exit: 1 });
    assert.deepEqual(
      json.migrations.map(({ result }) => result),
      ['done', 'failed', 'not-run'],
    );
    assert.match(stderr, /was at 53 and now is at 54: someone else/);
  });

  it("stops when its lock is taken away, and leaves the new holder's alone", async () => {
    await sandbox.reset([stamp(51), linstorAdmission()]);
    sandbox.proxy.before(STAMPING, () => sandbox.store.patch(LOCK, { spec: { holderIdentity: 'elsewhere/1' } }));
    assert.match((await sandbox.cozy('migrate run --to 53 --yes', { exit: 1 })).stderr, /lost its lock.*elsewhere\/1/);
    assert.deepEqual([await stampNow(), (await sandbox.store.get(LOCK)).spec.holderIdentity], ['52', 'elsewhere/1']);
  });

  it('leaves the platform suspended after a failure, until a run succeeds, even one with nothing pending', async () => {
    await sandbox.reset([stamp(52), platformRelease({ suspend: false }), linstorAdmission()]);
    sandbox.proxy.fail(/^DELETE .*deployments/, 403);
    assert.match(
      (await sandbox.cozy('migrate run --to 53 --yes', { exit: 1 })).stderr,
      /cozystack-platform stays suspended/,
    );
    await moveStamp('53');
    await sandbox.cozy('migrate run --to 53', { exit: 2 });
    assert.equal((await sandbox.store.get(PLATFORM)).spec.suspend, true);
    await sandbox.cozy('migrate run --to 53 --yes');
    const { spec, metadata } = await sandbox.store.get(PLATFORM);
    assert.deepEqual([spec.suspend, metadata.annotations], [false, undefined]);
  });

  it('creates a missing stamp only with --init, and only on a cluster without tenant releases', async () => {
    await sandbox.reset([operator('v1.6.2'), app('Redis', 'tenant-a/redis-r', {})]);
    assert.match((await sandbox.cozy('migrate run --yes', { exit: 1 })).stderr, /--init/);
    assert.match((await sandbox.cozy('migrate run --init --yes', { exit: 1 })).stderr, /tenant-a\/redis-r/);
    await sandbox.store.delete('HelmRelease tenant-a/redis-r');
    await sandbox.cozy('migrate run --init --yes');
    assert.equal(await stampNow(), '54');
  });

  it('takes the target of an unknown release from an upgrade in flight, never from the deployed revision', async () => {
    const revision = (number, status, config) =>
      helmRevision('cozy-system/cozystack-platform', number, status, {
        chart: { values: { migrations: { targetVersion: 70 } } },
        config,
      });
    await sandbox.reset([stamp(61), operator('v1.9.0'), revision(9, 'deployed')]);
    assert.equal((await sandbox.cozy('migrate status -o json')).json.state, 'unknown-target');
    await sandbox.store.create(revision(10, 'failed', { migrations: { targetVersion: '63' } }));
    const { target, targetSource, pending } = (await sandbox.cozy('migrate status -o json')).json;
    assert.deepEqual([target, targetSource, pending[0]], [63, 'helm', { slot: 61, name: null, mode: 'delegated' }]);
  });

  it('names the file, line and cause of a bad release table before any request', async () => {
    await sandbox.reset([stamp(54)]);
    sandbox.write(
      'releases.yaml',
      'releases:\n  v1.7.0:\n    target: 55\n    differs: {54: adopt-nothing}\n  1.8: {target: 56}\n',
    );
    const { stderr } = await sandbox.cozy('migrate status --releases releases.yaml', { exit: 2 });
    assert.match(stderr, /releases.yaml, line 4: .*"adopt-nothing"\n +line 5: .*must be a release tag/);
    assert.deepEqual(sandbox.proxy.lines, []);
  });
});

describe('migrate verify and repair', () => {
  const sandbox = useSandbox();
  const results = ({ json }) => json.migrations.map(({ result }) => result);

  it('calls a migration whose read failed unknown, and still judges the others', async () => {
    await sandbox.reset([stamp(54), object('Namespace', 'tenant-a')]);
    sandbox.proxy.fail(/persistentvolumeclaims/, 500);
    assert.deepEqual(results(await sandbox.cozy('migrate verify 49 48 47 45 -o json', { exit: 1 })), [
      'done',
      'not-verifiable',
      'unknown',
      'undone',
    ]);
  });

  it('repairs what is undone, without stamping or suspending, and refuses what is unsafe late', async () => {
    await sandbox.reset([stamp(54), platformRelease(), object('Namespace', 'tenant-a'), linstorAdmission()]);
    await sandbox.cozy('migrate repair 52 --yes', { exit: 1 });
    await sandbox.cozy('migrate repair tenant-ancestor-labels --yes');
    assert.deepEqual(
      sandbox.proxy.writes.filter((line) => !/leases|journal|configmaps$|selfsubject/.test(line)),
      ['PATCH /api/v1/namespaces/tenant-a'],
    );
    assert.deepEqual(results(await sandbox.cozy('migrate verify 49 -o json')), ['done']);
  });
});
