import assert from 'node:assert/strict';
import { renameSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { Account } from '../deploy/account.ts';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';
import { sweep } from '../support/sweep.ts';
import { openTerminal } from '../support/tmux.ts';
import {
  controllerLease,
  daemon,
  FINALIZER,
  finished,
  K3S,
  member,
  NEW,
  OLD,
  plan,
  pool,
  STATUS,
  SUC_ACCOUNT,
  UPGRADED,
  VERSION,
} from './objects.ts';

const APPLY = 'upgrade apply -f plan.json --yes';
const PLAN = 'KubeUpgradePlan night';
const APPS = 'DaemonSet kube-upgrade/upgraded-apps';

describe('upgrade: commands', () => {
  const sandbox = useSandbox();
  const annotation = async (name, key) => (await sandbox.store.get(`Node ${name}`)).metadata.annotations?.[key];
  const handedOver = (name) => eventually(`${name} to be handed over`, () => annotation(name, VERSION));

  async function given(objects = [member('c1', 'control'), member('a1', 'apps')], serve = ['KubeUpgradePlan']) {
    await sandbox.reset(objects, { serve });
    sandbox.write('plan.json', plan());
  }

  it('makes the pass that the dry run showed, then writes nothing, then repairs only what is wrong', async () => {
    await given();
    const { json: dry } = await sandbox.cozy('upgrade apply -f plan.json --dry-run -o json');
    assert.deepEqual(sandbox.proxy.writes, []);
    const { json, stderr } = await sandbox.cozy(`${APPLY} --image mirror.example/upgraded:1 -o json`);
    assert.deepEqual(json.changes, dry.changes);
    assert.deepEqual(
      json.groups.map(({ nodes }) => nodes[0].state),
      ['pending', 'waiting'],
    );
    assert.match(
      stderr,
      /Waves remain.*\n +kubectl cozy .*upgrade apply -f plan.json --image mirror.example\/upgraded:1 --wait\n$/,
    );
    const stored = await sandbox.store.get(PLAN);
    assert.deepEqual(stored.status.groups, { control: 'Progressing: 0/1 nodes upgraded', apps: 'Waiting' });

    const { metadata, spec } = await sandbox.store.get(APPS);
    assert.equal(metadata.ownerReferences[0].uid, stored.metadata.uid);
    spec.template.spec.containers[0].env.unshift({ name: 'HTTPS_PROXY', value: 'http://proxy.example' });
    const tuned = (await sandbox.store.patch(APPS, { spec })).spec;
    sandbox.proxy.clear();
    await sandbox.cozy('upgrade apply');
    assert.deepEqual(sandbox.proxy.writes, []);

    spec.template.spec.volumes[1] = { name: 'tmp', hostPath: { path: '/tmp' } };
    Object.assign(spec.template.spec, { nodeSelector: { zone: 'a' }, tolerations: [{ operator: 'Exists' }] });
    await sandbox.store.patch(APPS, { spec });
    await sandbox.cozy('upgrade apply --yes');
    assert.deepEqual((await sandbox.store.get(APPS)).spec, tuned);
  });

  it('writes nothing on a blocker or a failed read', async () => {
    await given([member('c1', 'control'), member('a1', 'apps', { ready: false })]);
    const { json, stderr } = await sandbox.cozy(`${APPLY} -o json`, { exit: 1 });
    assert.deepEqual([json.blockers[0].reason, json.changes], ['not-ready', []]);
    assert.match(stderr, /Error: the plan is refused.*\n.*Node a1/);
    sandbox.proxy.fail(/leases/, 403);
    await sandbox.cozy(`${APPLY} --allow minor-skip,not-ready`, { exit: 1 });
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('is refused during a platform upgrade or a roll, and if it may not know', async () => {
    const roll = {
      version: 1,
      command: 'x',
      selection: '--all',
      nodes: ['a1'],
      done: [],
      started: '2026-01-01T00:00:00Z',
    };
    await given([
      member('c1', 'control'),
      object('ConfigMap', 'cozy-system/kubectl-cozy-platform-upgrade'),
      object('ConfigMap', 'kube-system/kubectl-cozy-roll', { data: { 'roll.json': JSON.stringify(roll) } }),
    ]);
    const reasons = (findings) => findings.map(({ reason }) => reason);
    const refused = await sandbox.cozy(`${APPLY} -o json`, { exit: 1 });
    assert.deepEqual([reasons(refused.json.blockers), sandbox.proxy.writes], [['under-way', 'under-way'], []]);
    sandbox.proxy.fail(/kubectl-cozy-roll$/, 503, { times: 1 });
    assert.match((await sandbox.cozy(`${APPLY} --retries 0`, { exit: 1 })).stderr, /cannot get .*kubectl-cozy-roll/);
    assert.deepEqual(sandbox.proxy.writes, []);
    await sandbox.store.delete('ConfigMap kube-system/kubectl-cozy-roll');
  });

  it('is refused, with the file of its role, to an account that may not see a roll', async () => {
    await given([member('c1', 'control'), member('a1', 'apps'), object('Namespace', 'cozy-system')]);
    const account = await Account.of(sandbox, 'upgrade-kube-upgrade');
    const role = await sandbox.store.get('ClusterRole kubectl-cozy-upgrade-kube-upgrade');
    const rules = role.rules.filter(({ resourceNames }) => !resourceNames?.includes('kubectl-cozy-roll'));
    await sandbox.store.patch('ClusterRole kubectl-cozy-upgrade-kube-upgrade', { rules });
    const roll = { verb: 'get', resource: 'configmaps', namespace: 'kube-system', name: 'kubectl-cozy-roll' };
    await eventually('the role to lose the right', async () => !(await account.may(roll)));
    sandbox.proxy.clear();
    const { stderr } = await account.cozy(APPLY, { exit: 1 });
    assert.match(stderr, /needs the permission "get" on "configmaps"[^]*deploy\/rbac\/upgrade-kube-upgrade\.yaml/);
    assert.deepEqual(sandbox.proxy.writes, []);
  });

  it('blames a webhook that does not answer on its controller', async () => {
    const webhook = {
      name: 'plans.kubeupgrade.example',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { namespace: 'kube-upgrade', name: 'gone' } },
      rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE'], resources: ['kubeupgradeplans'] }],
    };
    await given();
    const url = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
    await sandbox.plane.request('POST', url, { metadata: { name: 'down' }, webhooks: [webhook] });
    try {
      const { stderr } = await sandbox.cozy(`${APPLY} --retries 0`, { exit: 1 });
      assert.match(stderr, /plans.kubeupgrade.example[^]*Next: Start the controller/);
    } finally {
      await sandbox.plane.request('DELETE', `${url}/down`);
    }
  });

  it('ends the same way after a failure, a lost reply or a kill', async () => {
    await sweep(sandbox, { setUp: given, command: APPLY, only: /^POST .*kubeupgradeplans$/ });
  });

  it('judges a node again that changes under the pass', async () => {
    await given([member('c1', 'control', finished), member('a1', 'apps'), member('a2', 'apps')]);
    sandbox.proxy.before(/^PATCH .*a1$/, () =>
      sandbox.store.patch('Node a1', { metadata: { labels: { pool: 'lab' } } }),
    );
    sandbox.proxy.before(/^PATCH .*a2$/, () =>
      sandbox.store.patch('Node a2', { status: { nodeInfo: { kubeletVersion: 'v1.34.5' } } }),
    );
    assert.match((await sandbox.cozy(APPLY, { exit: 1 })).stderr, /Node a2: it runs v1.34.5, newer/);
    assert.deepEqual([await annotation('a1', VERSION), await annotation('a2', VERSION)], [undefined, undefined]);
  });

  it('does not write over a plan that someone changes meanwhile', async () => {
    await given([member('c1', 'control'), plan()]);
    sandbox.proxy.before(/^PATCH .*night$/, () =>
      sandbox.store.patch(PLAN, { spec: { kubernetesVersion: 'v1.34.2' } }),
    );
    await sandbox.cozy('upgrade apply --yes', { exit: 1 });
    assert.equal((await sandbox.store.get(PLAN)).spec.kubernetesVersion, 'v1.34.2');
    assert.equal(await annotation('c1', VERSION), undefined);
  });

  it('waits through failed reads, follows the file, and keeps the last good plan', async () => {
    await given(undefined, []);
    const running = sandbox.cozy(`${APPLY} --wait --watch --interval 100ms -o json`);
    let log = '';
    running.child.stderr.on('data', (chunk) => (log += chunk));
    const logs = (pattern) => eventually(`${pattern} in the log`, () => pattern.test(log));
    const save = (content) => renameSync(sandbox.write('next', content), `${sandbox.home}/plan.json`);
    await logs(/c1: pending/);
    sandbox.proxy.fail(/^GET .*nodes$/, 503, { times: 2 });
    await logs(/passes are skipped[^]*Passes go on/);
    save({ ...plan(), metadata: { name: 'renamed' } });
    await logs(/name has changed/);
    save('spec: [');
    await logs(/not valid YAML/);
    await sandbox.store.patch('Node c1', daemon.completes());
    await handedOver('a1');
    save(plan({ upgraded: { ...UPGRADED, logLevel: 'debug' } }));
    await eventually('the new settings', async () =>
      /debug/.test((await sandbox.store.get('ConfigMap kube-upgrade/upgraded-apps')).data['config.yaml']),
    );
    await sandbox.store.patch('Node a1', daemon.completes());
    assert.equal((await running).json.summary, 'Complete');
  });

  it('ends a wait at the time limit, on an error, and on a mistyped label', async () => {
    await given();
    assert.match(
      (await sandbox.cozy(`${APPLY} --wait --timeout 1ms`, { exit: 1 })).stderr,
      /Group control: c1 \(pending\)/,
    );
    await sandbox.store.patch('Node c1', daemon.fails);
    assert.match((await sandbox.cozy(`${APPLY} --wait`, { exit: 1 })).stderr, /failed on c1/);
    await sandbox.cozy(APPLY, { exit: 3 });
    await sandbox.store.patch('Node c1', daemon.completes());
    sandbox.write('plan.json', plan({ groups: { control: pool('control'), apps: pool('aps', 'control') } }));
    assert.match((await sandbox.cozy(`${APPLY} --wait`, { exit: 1 })).stderr, /no node is in group apps/);
    await sandbox.cozy('upgrade status --check', { exit: 3 });
  });

  it('asks once on a terminal, shows each node live, and stops on Ctrl-C', async () => {
    await given();
    const terminal = openTerminal(sandbox, 'kubectl-cozy upgrade apply -f plan.json --wait --interval 100ms', {
      columns: 80,
    });
    try {
      await terminal.shows(/Take every wave to v1.34.1/);
      assert.deepEqual(sandbox.proxy.writes, []);
      terminal.press('y', 'Enter');
      await handedOver('c1');
      await sandbox.store.patch('Node c1', daemon.reboots);
      await terminal.shows(/c1 +v1.33.4 +upgrading for \d+s, not Ready/);
      terminal.press('C-c');
      assert.match(await terminal.shows(/\[exit 130\]/), /Next: Nodes that were handed over carry on/);
    } finally {
      terminal.close();
    }
  });

  it('deletes only with --force while a node is under way, and takes off no finalizer but its own', async () => {
    await given([member('c1', 'control', { daemon: 'rebasing' }), plan({}, { finalizers: ['example.com/audit'] })]);
    await sandbox.cozy(APPLY);
    assert.match((await sandbox.cozy('upgrade delete --yes', { exit: 1 })).stderr, /Node c1/);
    await sandbox.store.patch('Node c1', daemon.fails);
    assert.match((await sandbox.cozy('upgrade delete --yes', { exit: 1 })).stderr, /Node c1: .*fleetlock/);
    await sandbox.cozy('upgrade delete --yes --force');
    const { finalizers, deletionTimestamp } = (await sandbox.store.get(PLAN)).metadata;
    assert.deepEqual([finalizers, Boolean(deletionTimestamp)], [['example.com/audit'], true]);
    assert.deepEqual([await sandbox.store.list('DaemonSet'), await annotation('c1', STATUS)], [[], 'error']);
  });

  it('finishes a kubectl delete, but stores no new plan over it', async () => {
    await given([member('c1', 'control'), plan({}, { finalizers: [FINALIZER] })]);
    await sandbox.store.delete(PLAN);
    assert.match((await sandbox.cozy(APPLY, { exit: 1 })).stderr, /is being deleted/);
    await sandbox.cozy('upgrade apply --yes');
    assert.deepEqual([await sandbox.store.get(PLAN), await annotation('c1', VERSION)], [undefined, undefined]);
  });

  it('deletes the plan first while the real controller runs', async () => {
    const config = object('ConfigMap', 'kube-upgrade/upgraded-apps', {
      labels: { 'kube-upgrade.heathcliff.eu/plan': 'night' },
    });
    await given([controllerLease(), config, plan({}, { finalizers: [FINALIZER] })]);
    await sandbox.cozy('upgrade delete --yes');
    const writes = sandbox.proxy.writes.map((line) => line.replace(/ .*\//, ' '));
    assert.deepEqual(writes, ['DELETE night', 'DELETE upgraded-apps', 'PATCH night']);
    assert.equal(await sandbox.store.get(PLAN), undefined);
  });

  it('drives SUC from --to alone, remembers the plan, and forgets it', async () => {
    await given(
      [SUC_ACCOUNT, member('c1', 'control', { version: OLD + K3S }), member('a1', 'apps', { version: OLD + K3S })],
      ['Plan'],
    );
    const { json } = await sandbox.cozy(`upgrade apply --to ${NEW}${K3S} --yes -o json`);
    assert.deepEqual(
      json.changes.map((change) => change.object),
      ['Plan system-upgrade/upgrade-control-plane'],
    );
    const emitted = parseAllDocuments((await sandbox.cozy('upgrade plan --emit objects')).stdout);
    assert.deepEqual(
      emitted.map((document) => document.toJS().metadata.name),
      ['upgrade-control-plane', 'upgrade-workers'],
    );
    await sandbox.cozy('upgrade delete --yes');
    assert.deepEqual((await sandbox.cozy('upgrade status -o json')).json, { plan: null });
  });

  it('plans 2,000 nodes in 40 groups with three more requests than one node in one', async () => {
    async function requests(nodes, pools) {
      await given([]);
      for (let start = 0; start < nodes; start += 50) {
        const batch = Array.from({ length: Math.min(nodes, 50) }, (_, index) =>
          member(`n${start + index}`, `p${index % pools}`),
        );
        // A Node keeps the status that it is created with, which saves a request for each.
        await Promise.all(batch.map((node) => sandbox.plane.request('POST', '/api/v1/nodes', node)));
      }
      const groups = Array.from({ length: pools }, (_, index) => [`p${index}`, pool(`p${index}`)]);
      sandbox.write('plan.json', plan({ groups: Object.fromEntries(groups) }));
      const { json } = await sandbox.cozy('upgrade plan -f plan.json -o json');
      assert.equal(json.groups.flatMap((group) => group.nodes).length, nodes);
      return sandbox.proxy.lines.length;
    }
    assert.deepEqual([await requests(1, 1), await requests(2000, 40)], [14, 17]);
  });
});
