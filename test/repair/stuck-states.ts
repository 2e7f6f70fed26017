// Each way for a release to get stuck, and what the plugin must make of it. `make` and `mend` need the real controller;
// what it wrote in each state is in test/fixtures/stuck-releases.jsonl.
//   why       the cause of the root that `extension why` names; `root` if that is another object
//   plan      state, repair and blockers of a dry run with `flags`, before anything is mended
//   ends      the result of the real run with `flags` and `more`, after `mend`. By default `repaired`, or `refused`
import assert from 'node:assert/strict';
import { crdFor } from '../support/custom-kinds.ts';
import { CHART } from './flux.ts';
import { RETRIES, Tenant } from './tenant.ts';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const SHORT = { timeout: '12s' };
const RETRY = { strategy: { name: 'RetryOnFailure', retryInterval: '20s' } };
const LOGS = { claims: ['logs'] };
const ANY_AGE = ['--stuck-after', '1ms'];
const NO_AGE = ['--stuck-after', '876000h'];
const BY_HAND = ['upgrade', 'db', CHART, '--reuse-values', '--set', 'claims={logs}', '--wait', '--force-conflicts'];

/** The last of `versions` is the stored one. */
function widgets(group, versions) {
  const type = { apiVersion: `${group}/v1`, kind: 'Widget', plural: 'widgets', namespaced: true };
  const crd = crdFor({ ...type, crd: `widgets.${group}` });
  crd.spec.versions = versions.map((name) => ({ ...crd.spec.versions[0], name, storage: name === versions.at(-1) }));
  return crd;
}

export const serveWidgets = (plane, group, versions) => plane.request('POST', CRDS, widgets(group, versions));

async function installWidget(tenant, group) {
  const { plane } = tenant.sandbox;
  await serveWidgets(plane, group, ['v1beta1', 'v1']);
  await tenant.await('widgets', () => plane.request('GET', `/apis/${group}/v1beta1/widgets`));
  await tenant.install({ values: { custom: `${group}/v1beta1` }, upgrade: RETRY });
}

async function failUpgrade(tenant, upgrade = {}, spec = {}) {
  await tenant.install(spec);
  tenant.hold('PersistentVolumeClaim', 'logs');
  await tenant.change({ values: LOGS, upgrade: { ...SHORT, ...upgrade } });
}

async function stall(tenant, upgrade, spec) {
  await failUpgrade(tenant, upgrade, spec);
  await tenant.until('Stalled', /^True RetriesExceeded/);
  await tenant.settled();
}

export async function killUninstall(tenant, spec) {
  tenant.hold('Job', 'farewell');
  await tenant.install({ values: { hook: true }, upgrade: RETRY, ...spec });
  await tenant.killHelm(['uninstall', 'db'], 'Job', 'farewell');
  await tenant.request();
  await tenant.until('Released', /has no deployed releases/);
}

async function meetForeignObject(tenant, upgrade) {
  await tenant.change({ values: { settings: true }, upgrade: { disableTakeOwnership: true, ...upgrade } });
  await tenant.until('Released', /invalid ownership metadata/);
  await tenant.request();
}

const letGo = (tenant) => tenant.letGo();

export const STUCK_STATES = {
  deleting: {
    why: 'terminating',
    plan: ['deleting', 'orphan', 'deleting'],
    more: ['--orphan'],
    ends: 'repaired',
    async make(tenant) {
      tenant.hold('Job', 'farewell');
      await tenant.install({ values: { hook: true }, uninstall: SHORT });
      await tenant.store.delete(tenant.id);
      await tenant.until('Ready', /UninstallFailed/);
    },
  },
  uninstalling: {
    why: 'failing',
    flags: NO_AGE,
    plan: ['uninstalling', 'mark-failed', 'hook-running'],
    make: killUninstall,
    mend: letGo,
  },
  'uninstalling-by-flux': {
    why: 'failing',
    flags: NO_AGE,
    plan: ['uninstalling', 'mark-failed', 'hook-running'],
    async make(tenant) {
      tenant.hold('Job', 'farewell');
      tenant.hold('PersistentVolumeClaim', 'logs');
      const install = { ...SHORT, remediation: { retries: -1 } };
      await tenant.create({ values: { ...LOGS, hook: true }, install, uninstall: SHORT });
      await tenant.until('Ready', /StateError/);
    },
    mend: letGo,
  },
  'removed-api': {
    why: 'failing',
    plan: ['removed-api', 'rewrite-manifest'],
    async make(tenant) {
      const { plane } = tenant.sandbox;
      await installWidget(tenant, 'moved.example');
      const [old, current] = widgets('moved.example', ['v1beta1', 'v1']).spec.versions;
      const versions = [{ ...old, served: false }, current];
      await plane.request('PATCH', `${CRDS}/widgets.moved.example`, { spec: { versions } });
      await tenant.await('v1beta1 to go', () =>
        plane.request('GET', '/apis/moved.example/v1beta1').then(() => false, Boolean),
      );
      await tenant.change({ values: { custom: 'moved.example/v1' } });
      await tenant.until('Released', /no matches for kind/);
    },
  },
  'removed-kind': {
    why: 'failing',
    plan: ['removed-api', 'rewrite-manifest'],
    warns: 'dropped',
    async make(tenant) {
      const { plane } = tenant.sandbox;
      await installWidget(tenant, 'gone.example');
      await plane.request('DELETE', `${CRDS}/widgets.gone.example`);
      await tenant.await('the group to go', () =>
        plane.request('GET', '/apis/gone.example').then(() => false, Boolean),
      );
      await tenant.change({ values: { custom: null } });
      await tenant.until('Released', /no matches for kind/);
    },
  },
  suspended: {
    why: 'suspended',
    plan: ['suspended', 'resume', 'suspended'],
    more: ['--resume'],
    ends: 'repaired',
    async make(tenant) {
      await tenant.install();
      await tenant.change({ suspend: true });
      await tenant.settled();
    },
  },
  'objects-deleted': {
    flags: ['--reapply'],
    plan: ['healthy', 'force'],
    warns: 'missing-object',
    async make(tenant) {
      await tenant.install({ values: { settings: true } });
      await tenant.store.delete(tenant.idOf('ConfigMap', 'settings'));
    },
    check: async (tenant) => assert.ok(await tenant.store.get(tenant.idOf('ConfigMap', 'settings'))),
  },
  blocked: {
    why: 'missing',
    root: 'operator',
    plan: ['blocked', null, 'blocked'],
    async make(tenant) {
      await tenant.install();
      await tenant.change({ dependsOn: [{ name: 'operator' }] });
      await tenant.until('Ready', /DependencyNotReady/);
    },
  },
  locked: {
    why: 'stuck',
    flags: ANY_AGE,
    plan: ['locked', 'request'],
    async make(tenant) {
      await tenant.install({ upgrade: RETRY });
      tenant.hold('PersistentVolumeClaim', 'logs');
      await tenant.killHelm(BY_HAND, 'PersistentVolumeClaim', 'logs');
    },
    mend: letGo,
  },
  hung: {
    why: 'stuck',
    flags: ANY_AGE,
    plan: ['hung', 'request'],
    async make(tenant) {
      tenant.hold('PersistentVolumeClaim', 'data');
      await tenant.create();
      await tenant.await('the claim', () => tenant.store.get(tenant.idOf('PersistentVolumeClaim', 'data')));
      const neverReady = `!object.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')`;
      const ready = { status: { conditions: [{ type: 'Ready', status: 'True' }] } };
      const allow = await tenant.deny('helmreleases/status', neverReady, ready);
      await tenant.letGo();
      await tenant.await(
        'the history',
        async () => (await tenant.store.get(tenant.id)).status.history[0].status === 'deployed',
      );
      await tenant.request();
      await allow();
    },
  },
  busy: {
    why: 'progressing',
    flags: NO_AGE,
    plan: ['busy', null, 'busy'],
    async make(tenant) {
      await failUpgrade(tenant, { timeout: '30m' });
      await tenant.await('the claim', () => tenant.store.get(tenant.idOf('PersistentVolumeClaim', 'logs')));
    },
  },
  'foreign-object': {
    why: 'failing',
    plan: ['foreign-object', 'adopt'],
    async make(tenant) {
      await tenant.install();
      await tenant.add('ConfigMap', 'settings');
      await meetForeignObject(tenant, RETRY);
    },
  },
  'owned-object': {
    why: 'failing',
    plan: ['foreign-object', 'adopt', 'owned'],
    async make(tenant) {
      await tenant.install();
      const chart = `charts/${tenant.namespace}`;
      tenant.sandbox.write(`${chart}/Chart.yaml`, { apiVersion: 'v2', name: 'other', version: '1.0.0' });
      tenant.sandbox.write(
        `${chart}/templates/all.yaml`,
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}',
      );
      await tenant.helm(['install', 'other', `./${chart}`]);
      await meetForeignObject(tenant);
    },
  },
  'immutable-claim': {
    why: 'failing',
    plan: ['immutable', null, 'immutable'],
    async make(tenant) {
      await tenant.install();
      await tenant.change({ values: { class: 'local' } });
      await tenant.until('Stalled', /^True/);
    },
  },
  'immutable-template': {
    why: 'failing',
    plan: ['immutable', null, 'immutable'],
    async make(tenant) {
      await tenant.install({ values: { journal: '1Gi' }, install: { disableWait: true } });
      await tenant.change({ values: { journal: '2Gi' } });
      await tenant.until('Stalled', /^True/);
    },
  },
  stalled: { why: 'failing', plan: ['stalled', 'force'], make: stall, mend: letGo },
  'stalled-unmended': { why: 'failing', plan: ['stalled', 'force'], make: stall, ends: 'failed' },
  'stalled-rolled-back': {
    why: 'failing',
    plan: ['stalled', 'force'],
    warns: 'may-roll-back',
    make: (tenant) => stall(tenant, { remediation: { retries: 1 } }),
    mend: letGo,
  },
  'stalled-no-rollback-target': {
    why: 'failing',
    plan: ['stalled', 'force'],
    async make(tenant) {
      tenant.hold('PersistentVolumeClaim', 'logs');
      await tenant.create({ ...SHORT, values: LOGS, upgrade: { remediation: { retries: -1 } } });
      await tenant.until('Stalled', /^True/);
      await tenant.change({ values: { settings: true } });
      await tenant.until('Stalled', /MissingRollbackTarget/);
      await tenant.settled();
    },
    mend: letGo,
  },
  'stalled-ready-unknown': {
    why: 'failing',
    plan: ['stalled', 'force'],
    async make(tenant) {
      const other = new Tenant(tenant.flux, `${tenant.namespace}-base`);
      await other.install();
      await stall(tenant, {}, { dependsOn: [{ namespace: other.namespace, name: other.name }] });
      await other.change({ dependsOn: [{ name: 'absent' }] });
      await other.until('Ready', /DependencyNotReady/);
      await tenant.request();
      await other.change({ dependsOn: null });
      await tenant.until('Ready', /^Unknown/);
      await tenant.request();
    },
    mend: letGo,
  },
  'retrying-time-out': {
    why: 'failing',
    flags: NO_AGE,
    plan: ['retrying', null, 'retrying'],
    async make(tenant) {
      await failUpgrade(tenant, RETRY);
      await tenant.until('Released', /^False/);
      await tenant.request();
    },
  },
  'retrying-render-error': {
    why: 'failing',
    plan: ['retrying', null, 'retrying'],
    async make(tenant) {
      await tenant.install({ upgrade: RETRY });
      await tenant.change({ values: { needs: 'licence' } });
      await tenant.until('Released', /licence is required/);
      await tenant.request();
    },
    async check(tenant) {
      await tenant.add('ConfigMap', 'licence');
      await tenant.until('Ready', /^True/);
    },
  },
  'retrying-stale-released': {
    why: 'failing',
    says: /could not resolve Secret/,
    plan: ['retrying', null, 'retrying'],
    async make(tenant) {
      await tenant.add('Secret', 'values', { stringData: { 'values.yaml': '{}' } });
      await failUpgrade(tenant, RETRY, { valuesFrom: [{ kind: 'Secret', name: 'values' }] });
      await tenant.until('Released', /^False/);
      await tenant.store.delete(tenant.idOf('Secret', 'values'));
      await tenant.until('Ready', /ValuesError/);
    },
  },
  inconsistent: {
    why: 'inconsistent',
    plan: ['inconsistent', null, 'inconsistent'],
    async make(tenant) {
      await tenant.install();
      await tenant.store.delete(tenant.idOf('Secret', 'sh.helm.release.v1.db.v1'));
    },
  },
  behind: {
    why: 'failing',
    plan: ['behind', 'request'],
    async make(tenant) {
      await tenant.install();
      tenant.hold('PersistentVolumeClaim', 'logs');
      await tenant.helm([...BY_HAND, '--timeout', '3s'], { exit: 1 });
    },
    mend: letGo,
  },
  moved: {
    why: 'suspended',
    flags: ['--resume'],
    plan: ['suspended', 'resume', 'moved'],
    async make(tenant) {
      await tenant.install();
      await tenant.change({ suspend: true, releaseName: 'renamed' });
      await tenant.settled();
    },
  },
  'would-uninstall': {
    why: 'suspended',
    flags: ['--resume'],
    plan: ['suspended', 'resume', 'would-uninstall'],
    async make(tenant) {
      await stall(tenant);
      // Were it not suspended, the next failure would cost the claim before any repair could refuse.
      await tenant.change({ suspend: true, upgrade: { remediation: { retries: 1, strategy: 'uninstall' } } });
      await tenant.settled();
    },
  },
  'remote-stalled': {
    why: 'failing',
    plan: ['stalled', 'force'],
    make: async (tenant) => stall(tenant, {}, await tenant.remote()),
    mend: letGo,
  },
  'remote-uninstalling': {
    why: 'failing',
    flags: NO_AGE,
    plan: ['uninstalling', 'mark-failed', 'remote'],
    make: async (tenant) => killUninstall(tenant, await tenant.remote()),
  },
};

function assertRecognised(name, { why, dryRun }) {
  const { why: cause, root = 'db', plan, warns, says } = STUCK_STATES[name];
  const roots = why.roots.map((each) => [each.id, each.cause]);
  assert.deepEqual(roots, cause ? [[`HelmRelease ${name}/${root}`, cause]] : []);
  assert.deepEqual([dryRun.state, dryRun.repair, ...dryRun.blockers.map(({ reason }) => reason)], plan);
  if (warns)
    assert.ok(
      dryRun.warnings.some(({ reason }) => reason === warns),
      `no warning ${warns}`,
    );
  if (says) for (const { message } of [...why.roots, ...dryRun.blockers]) assert.match(message, says);
}

/** Holds `why` and a dry run against a state, and gives all that they printed. */
export async function recognise(sandbox, name) {
  const { flags = [] } = STUCK_STATES[name];
  const age = flags[0] === '--stuck-after' ? flags : [];
  const why = await sandbox.cozy(['extension', 'why', `${name}/db`, '-o', 'json', ...age], { env: RETRIES });
  const dryRun = await sandbox.cozy(['extension', 'repair', `${name}/db`, '--dry-run', '-o', 'json', ...flags], {
    exit: 'any',
    env: RETRIES,
  });
  assertRecognised(name, { why: why.json, dryRun: dryRun.json });
  assert.equal(dryRun.exit, dryRun.json.blockers.length ? 3 : 0);
  return why.output + dryRun.output;
}

/** From the making of a state to the end of its repair. `onMade` sees the tenant while it is stuck. */
export async function play(flux, name, onMade) {
  const { make, mend, check, plan, flags = [], more = [], ends } = STUCK_STATES[name];
  const tenant = new Tenant(flux, name);
  await make(tenant);
  await onMade?.(tenant);
  await recognise(flux.sandbox, name);
  await mend?.(tenant);
  const result = ends ?? (plan.length > 2 && !mend ? 'refused' : 'repaired');
  const json = await tenant.assertEnds(result, [...flags, ...more]);
  assert.deepEqual([json.state, json.repair], plan.slice(0, 2));
  await check?.(tenant);
  // Or its retries would go on, and slow the others.
  if (result !== 'repaired') await tenant.change({ suspend: true });
}
