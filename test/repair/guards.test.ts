// What happens between a repair's writes. The test itself answers in the controller's place.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { decodeHelmSecret } from '../../src/lib/helm/record.ts';
import { Account } from '../deploy/account.ts';
import { PASSWORD, record, release, settled, snapshot } from '../extension/objects.ts';
import { useSandbox } from '../support/hooks.ts';
import { condition, deployment, object, operator, pod, stamp } from '../support/objects.ts';
import { requestOf } from '../support/platform/control-loop.ts';
import { restore } from './recording.ts';
import { serveWidgets } from './stuck-states.ts';

const NOTE = 'kubectl-cozy/repairing';
const RELEASE = 'HelmRelease uninstalling/db';
const RECORD = 'Secret uninstalling/sh.helm.release.v1.db.v1';
const POLL = /^GET .*\/helmreleases\/[^/]+$/;
const EDIT = /^PATCH .*\/secrets\//;

describe('extension repair: its guards', () => {
  const sandbox = useSandbox();
  const patch = (id, fields) => sandbox.store.patch(id, fields);
  const start = (place, flags = '', exit = 1) =>
    sandbox.cozy(`extension repair ${place} --yes -o json ${flags}`.trim(), { exit });
  const reasons = ({ json }) => json.blockers.map(({ reason }) => reason);
  const recordStatus = async () => decodeHelmSecret(await sandbox.store.get(RECORD)).info.status;

  async function suspension(id = RELEASE) {
    const { spec, metadata } = await sandbox.store.get(id);
    return [spec.suspend, metadata.annotations?.[NOTE]];
  }

  /** Echoes each request as the plugin looks for that. `pass` runs first, unless the release is suspended. */
  function answer(id, pass) {
    const echo = async () => {
      const found = await sandbox.store.get(id);
      if (requestOf(found) === found.status.lastHandledReconcileAt) return;
      if (!found.spec.suspend) await pass?.(found);
      await patch(id, { status: { lastHandledReconcileAt: requestOf(found) } });
    };
    sandbox.proxy.before(POLL, echo, { times: Infinity });
  }

  const upgradesTo = (place, revision) => async (found) => {
    await sandbox.store.create(record(place, revision));
    const history = [snapshot('db', revision)];
    const status = { history, conditions: [condition('Ready', true)], observedGeneration: found.metadata.generation };
    await patch(`HelmRelease ${place}`, { status });
  };

  async function halfUninstalled() {
    await restore(sandbox, 'uninstalling');
    await sandbox.plane.request(
      'DELETE',
      '/apis/batch/v1/namespaces/uninstalling/jobs/farewell?propagationPolicy=Background',
    );
  }

  it('edits a record behind the barrier, keeps it in a backup only, and needs no more than its role', async () => {
    await halfUninstalled();
    await sandbox.store.create(object('Namespace', 'cozy-system'), deployment('cozy-fluxcd/flux'));
    const account = await Account.of(sandbox, 'extension-repair');
    const before = await sandbox.store.get(RECORD);
    answer(RELEASE, upgradesTo('uninstalling/db', 2));
    const { json, output } = await account.cozy('extension repair db --yes -v -o json --backup-dir saved');
    assert.deepEqual([json.result, json.warnings], ['repaired', []]);
    assert.deepEqual(
      json.changes.map(({ object: id }) => id),
      [RELEASE, RECORD, RELEASE],
    );
    assert.deepEqual([await recordStatus(), await suspension()], ['failed', [undefined, undefined]]);

    const folder = path.join(sandbox.home, 'saved');
    const backup = readdirSync(folder).find((name) => name.endsWith('.json'));
    assert.deepEqual(JSON.parse(readFileSync(path.join(folder, backup), 'utf8')).items[0].data, before.data);
    const told = await sandbox.cozy('history last -o wide --backup-dir saved');
    assert.doesNotMatch(output + told.output, new RegExp(`${PASSWORD}|H4sI|SDRzSU`));

    // The rest of the role: the platform's guard, and each source that a release can wait for.
    const kinds = ['Bucket', 'ExternalArtifact', 'GitRepository', 'HelmChart', 'HelmRepository', 'OCIRepository'];
    await sandbox.store.serve(...kinds, 'PackageSource');
    await sandbox.store.create(
      ...settled('cozy-system/cozystack-platform', { spec: { suspend: true } }),
      ...kinds.map((kind, index) =>
        release(`shop/app-${index}`, {
          ready: 'ArtifactFailed',
          of: 'acme.app',
          spec: { chartRef: { kind, name: 'absent' } },
        }),
      ),
    );
    const places = ['cozy-system/cozystack-platform', ...kinds.map((_, index) => `shop/app-${index}`)];
    await Promise.all(places.map((place) => account.cozy(`extension repair ${place} --dry-run`, { exit: 3 })));
    assert.deepEqual(account.unused(), ['list * (*)']);
  });

  for (const [what, reason, fields] of [
    ['is resumed', 'changed', { spec: { suspend: null } }],
    ['goes to another shard', 'changed', { metadata: { labels: { 'sharding.fluxcd.io/key': 'shard1' } } }],
    [
      'gets an uninstall for a remedy',
      'would-uninstall',
      { spec: { upgrade: { strategy: null, remediation: { retries: 1, strategy: 'uninstall' } } } },
    ],
  ]) {
    it(`edits nothing, and takes its suspension back, if the release ${what} meanwhile`, async () => {
      await halfUninstalled();
      sandbox.proxy.before(POLL, () => patch(RELEASE, fields));
      answer(RELEASE);
      const run = await start('uninstalling/db');
      assert.deepEqual([run.json.result, ...reasons(run)], ['refused', reason]);
      assert.deepEqual([await recordStatus(), await suspension()], ['uninstalling', [undefined, undefined]]);
    });
  }

  it('judges all again when the record changes under its edit', async () => {
    await halfUninstalled();
    answer(RELEASE);
    const { data, metadata } = record('uninstalling/db', 1, 'uninstalled');
    sandbox.proxy.before(EDIT, () => patch(RECORD, { data, metadata }));
    assert.deepEqual(reasons(await start('uninstalling/db')), ['changed']);
    assert.deepEqual([await recordStatus(), await suspension()], ['uninstalled', [undefined, undefined]]);
  });

  it('takes its suspension back after an interrupt, and after a failed edit', async () => {
    await halfUninstalled();
    await patch(RELEASE, { spec: { suspend: false } });
    const interrupted = start('uninstalling/db', '', 130);
    sandbox.proxy.before(POLL, () => interrupted.child.kill('SIGINT'));
    await interrupted;
    assert.deepEqual(await suspension(), [false, undefined]);

    answer(RELEASE);
    sandbox.proxy.fail(EDIT, 500);
    assert.equal((await start('uninstalling/db')).json.result, 'failed');
    assert.deepEqual([await recordStatus(), await suspension()], ['uninstalling', [false, undefined]]);
  });

  it("leaves someone else's suspension when no answer comes, even with --resume", async () => {
    await halfUninstalled();
    await patch(RELEASE, { spec: { suspend: true } });
    assert.deepEqual(reasons(await start('uninstalling/db', '--resume --timeout 300ms')), ['no-echo']);
    assert.deepEqual(await suspension(), [true, undefined]);
  });

  it('lifts what a killed repair has left though the edit is refused, unless that would uninstall', async () => {
    await restore(sandbox, 'uninstalling');
    await patch(RELEASE, {
      metadata: { annotations: { [NOTE]: 'unset' } },
      spec: { suspend: true, releaseName: 'other' },
    });
    await patch(RELEASE, { status: { history: [snapshot('db', 1)] } });
    const held = await start('uninstalling/db');
    assert.match(held.json.blockers[0].message, /uninstall it first.*stays suspended/);
    assert.deepEqual(await suspension(), [true, 'unset']);

    await patch(RELEASE, { spec: { releaseName: null } });
    const lifted = await start('uninstalling/db');
    assert.deepEqual([lifted.json.result, ...reasons(lifted)], ['refused', 'hook-running']);
    assert.deepEqual([await recordStatus(), await suspension()], ['uninstalling', [undefined, undefined]]);
  });

  it('edits no record while two controllers may serve the release', async () => {
    await halfUninstalled();
    const name = 'helm-controller-shard2';
    await patch(RELEASE, { metadata: { labels: { 'sharding.fluxcd.io/key': 'shard2' } } });
    await sandbox.store.create(
      deployment(`cozy-fluxcd/${name}`),
      ...['a', 'b'].map((suffix) => pod(`cozy-fluxcd/${name}-${suffix}`, { labels: { app: name } })),
    );
    const { json } = await start('uninstalling/db');
    assert.deepEqual(
      json.blockers.map(({ reason, object: id }) => [reason, id]),
      [['two-controllers', `Deployment cozy-fluxcd/${name}`]],
    );
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('moves a manifest to the served version, and adopts an object', async () => {
    await restore(sandbox, 'removed-api', 'foreign-object');
    await serveWidgets(sandbox.plane, 'moved.example', ['v1']);
    const manifest = async () =>
      decodeHelmSecret(await sandbox.store.get('Secret removed-api/sh.helm.release.v1.db.v1')).manifest;
    const before = await manifest();
    for (const place of ['removed-api/db', 'foreign-object/db']) {
      answer(`HelmRelease ${place}`, upgradesTo(place, 2));
      await start(place, '', 0);
      sandbox.proxy.clear();
    }
    assert.equal(await manifest(), before.replace('moved.example/v1beta1', 'moved.example/v1'));
    const { annotations } = (await sandbox.store.get('ConfigMap foreign-object/settings')).metadata;
    assert.deepEqual(annotations, {
      'meta.helm.sh/release-name': 'db',
      'meta.helm.sh/release-namespace': 'foreign-object',
    });
  });

  it('forces an attempt when a request leaves a hung release as it is, and takes no echo for a success', async () => {
    await restore(sandbox, 'hung');
    const forced = [];
    answer('HelmRelease hung/db', async (found) => {
      forced.push(found.metadata.annotations['reconcile.fluxcd.io/forceAt'] === requestOf(found));
      const ready = condition('Ready', false, { reason: 'UpgradeFailed', message: 'the chart does not render' });
      if (forced.at(-1))
        await patch('HelmRelease hung/db', {
          status: { conditions: [{ ...ready, lastTransitionTime: '2099-01-01T00:00:00Z' }] },
        });
    });
    const { json, stderr } = await start('hung/db', '--stuck-after 1ms');
    assert.deepEqual([json.result, json.repair, forced], ['failed', 'request', [false, true]]);
    assert.match(stderr, /the chart does not render/);
  });

  it('forces an attempt where Flux reports a failure that is over', async () => {
    await sandbox.reset(settled('shop/db', { ready: 'UpgradeFailed' }));
    const { json } = await sandbox.cozy('extension repair shop/db --dry-run -o json');
    assert.deepEqual([json.state, json.repair], ['outdated', 'force']);
  });

  it('resumes the platform release only once its migrations have run', async () => {
    await sandbox.reset([
      ...settled('cozy-system/cozystack-platform', { spec: { suspend: true } }),
      operator('v1.6.2'),
      stamp(53),
    ]);
    const command = 'extension repair cozystack-platform --resume --dry-run -o json';
    assert.deepEqual(reasons(await sandbox.cozy(command, { exit: 3 })), ['migrating']);
    await patch('ConfigMap cozy-system/cozystack-version', { data: { version: '54' } });
    assert.equal((await sandbox.cozy(command)).json.result, 'planned');
  });
});
