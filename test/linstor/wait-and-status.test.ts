import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { condition, object } from '../support/objects.ts';
import { openTerminal } from '../support/tmux.ts';
import {
  CONTROLLER_POD,
  controllerPod,
  endpoint,
  install,
  installation,
  nodeRow,
  poolRow,
  RELEASE,
  replicaRow,
  replied,
  scriptLinstor,
  SLICE,
} from './world.ts';

const NODES = ['n1', 'n2'];
const ONLINE = NODES.map((name) => ({ name, online: true, expected: true }));

/** All that the docs say a user without exec needs. */
const VIEWER = [
  object('ClusterRole', 'viewer', {
    rules: [
      { apiGroups: ['helm.toolkit.fluxcd.io', 'apps'], resources: ['helmreleases', 'deployments'], verbs: ['get'] },
      {
        apiGroups: ['discovery.k8s.io', 'piraeus.io'],
        resources: ['endpointslices', 'linstorsatellites'],
        verbs: ['list'],
      },
    ],
  }),
  object('ClusterRoleBinding', 'viewer', {
    roleRef: { kind: 'ClusterRole', name: 'viewer' },
    subjects: [{ kind: 'User', name: 'viewer' }],
  }),
];

describe('linstor wait-ready', () => {
  const sandbox = useSandbox();

  /** Runs into a time-out after at least one answer, however slow the machine is. */
  async function timeOut(budgetFlag, script = () => {}) {
    for (let seconds = 1; ; seconds *= 3) {
      script();
      const result = await sandbox.cozy(`linstor wait-ready ${budgetFlag} ${seconds}s -o json`, { exit: 1 });
      if (!result.stderr.includes(`${seconds}s: no answer within`)) return result;
    }
  }

  it('starts before the kinds exist, and waits through failed reads and calls', async () => {
    await sandbox.reset();
    scriptLinstor(sandbox.kubelet, { nodes: NODES.map((name) => nodeRow(name)) });
    sandbox.kubelet.answer(/node list/, { end: 'cut' }, { times: 1 });
    sandbox.proxy.fail(/deployments/, 500, { times: 1 });
    const waiting = sandbox.cozy('linstor wait-ready -o json');
    await eventually('a second discovery', () => sandbox.proxy.lines.filter((line) => line === 'GET /apis').length > 1);
    await sandbox.store.serve('HelmRelease', 'LinstorSatellite');
    await sandbox.store.create(sandbox.kubelet.node('n1'), ...installation(NODES, 'n1'));
    assert.deepEqual((await waiting).json, { ready: true, stage: null, nodes: ONLINE });
  });

  it('follows a restart of the controller to its new pod, and waits for a resync', async () => {
    const replicas = [replicaRow('pvc-a', 'n1')];
    await install(sandbox, NODES, { objects: [controllerPod('successor', 'n1')], replicas });
    const restart = async () => {
      await sandbox.store.patch(SLICE, { endpoints: [endpoint(false), endpoint(true, 'successor')] });
      return { stdout: [[replicaRow('pvc-a', 'n1', 'Inconsistent')]] };
    };
    sandbox.kubelet.answer(/resource list/, restart, { times: 1 });
    const { stdout } = await sandbox.cozy('linstor wait-ready --synced');
    assert.equal(stdout, 'LINSTOR is ready: 2 satellites online, no faulty replica.\n');
    assert.deepEqual(
      sandbox.kubelet.calls.map(({ pod, container, line }) => `${pod} ${container} ${line}`),
      [CONTROLLER_POD, 'successor'].flatMap((pod) =>
        ['node', 'resource'].map(
          (list) => `cozy-linstor/${pod} linstor-controller linstor -m --output-version v1 ${list} list`,
        ),
      ),
    );
  });

  it('cuts a hanging call short, and shows the endpoints, the pods and the last answer', async () => {
    await install(sandbox, NODES);
    const { json, stderr } = await timeOut('--nodes-timeout', () => {
      sandbox.kubelet.answer(/./, { end: 'hang' });
      sandbox.kubelet.answer(/./, { stdout: [[nodeRow('n1'), nodeRow('n2', 'VERSION_MISMATCH')]] }, { times: 1 });
    });
    assert.deepEqual(json, { ready: false, stage: 'nodes', nodes: [ONLINE[0], { ...ONLINE[1], online: false }] });
    assert.match(stderr, new RegExp(`10.244.1.7 +yes +${CONTROLLER_POD}`));
    assert.match(stderr, new RegExp(`${CONTROLLER_POD} +n1 +yes +Running`));
    assert.match(stderr, /n2 +no +yes +VERSION_MISMATCH/);
    assert.match(stderr, /stage "nodes" timed out after \d+s: 1 of 2 nodes not online: n2/);
  });

  it('points from a held release to its dependency, even if the pods cannot be read', async () => {
    await install(sandbox, NODES);
    const held = condition('Ready', false, { reason: 'DependencyNotReady', message: 'piraeus is not ready' });
    await sandbox.store.patch(RELEASE, { status: { conditions: [held] } });
    sandbox.proxy.fail(/pods$/, 503);
    const { json, stderr } = await timeOut('--timeout');
    assert.deepEqual(json, { ready: false, stage: 'helmrelease', nodes: null });
    assert.match(stderr, /pods in cozy-linstor are unknown: .*503/);
    assert.match(stderr, /piraeus is not ready\nNext: .*helmReleaseInterval.*\n.*extension why cozy-linstor\/linstor/);
    assert.deepEqual(sandbox.kubelet.calls, []);
  });

  it('shows a terminal the stage and what is missing, and leaves only the result', async () => {
    const linstor = await install(sandbox, NODES);
    linstor.nodes[1] = nodeRow('n2', 'OFFLINE');
    const terminal = openTerminal(sandbox, 'kubectl cozy linstor wait-ready', { columns: 50 });
    try {
      await terminal.shows(/stage 3 of 3\): 1 of 2\s+nodes not online: n2\n.*\nn2 +no +yes +OFFLINE/);
      linstor.nodes[1] = nodeRow('n2');
      assert.equal((await terminal.shows(/\[exit/)).trim(), 'LINSTOR is ready: 2 satellites online.\n[exit 0]');
    } finally {
      terminal.close();
    }
  });

  it('ends at once for a user who may not exec, who can go by the conditions', async () => {
    await install(sandbox, NODES, { objects: VIEWER });
    const { stderr } = await sandbox.cozy('linstor wait-ready --as viewer', { exit: 1 });
    assert.match(stderr, /403 Forbidden.*\nNext: .*"pods\/exec".*--probe satellites/);
    const { json } = await sandbox.cozy('linstor wait-ready --as viewer --probe satellites -o json');
    assert.deepEqual(json.nodes, ONLINE);
    assert.deepEqual(sandbox.kubelet.calls, []);
  });

  it('ends at once on a forbidden read', async () => {
    await install(sandbox, NODES);
    const { stderr } = await sandbox.cozy('linstor wait-ready --as nobody', { exit: 1 });
    assert.match(stderr, /cannot get HelmRelease cozy-linstor\/linstor: 403/);
  });

  it('refuses --synced where the replicas cannot be seen', async () => {
    const { stderr } = await sandbox.cozy('linstor wait-ready --synced --probe satellites', { exit: 2 });
    assert.match(stderr, /--synced cannot be used/);
  });
});

describe('linstor status', () => {
  const sandbox = useSandbox();
  let linstor;

  beforeEach(async () => {
    linstor = await install(sandbox, NODES, { pools: [poolRow('n1')], replicas: [replicaRow('pvc-a', 'n1')] });
  });

  it('reports a healthy installation', async () => {
    assert.deepEqual((await sandbox.cozy('linstor status --check -o json')).json, {
      healthy: true,
      helmRelease: { ready: true },
      deployment: { available: true },
      endpoint: { pod: CONTROLLER_POD },
      nodes: ONLINE,
      pools: [{ node: 'n1', name: 'data', provider: 'ZFS', freeKiB: 314572800, totalKiB: 419430400, problems: [] }],
      replicas: { total: 1, faulty: [] },
    });
  });

  it('exits 3 with --check, and names each cause', async () => {
    linstor.pools[0].reports = JSON.parse(replied('warning', 'pool is \x1b[31mdegraded').stdout);
    linstor.replicas.push(replicaRow('pvc-a', 'n2', 'Outdated'));
    const { stdout } = await sandbox.cozy('linstor status --check', { exit: 3 });
    assert.match(stdout, /n1 +data +ZFS +300Gi +400Gi +25% +pool is \[31mdegraded/);
    assert.match(stdout, /pvc-a +n2 +Outdated/);
    assert.match(stdout, /not healthy:\n {2}pool data on n1: .*\n {2}1 faulty replica: pvc-a on n2\n$/);
  });

  it('leaves null what it could not learn, keeps the rest, and exits 1', async () => {
    sandbox.kubelet.answer(/storage-pool list/, replied('error', 'The database is locked'));
    sandbox.proxy.fail(/helmreleases/, 500);
    const { json, stderr } = await sandbox.cozy('linstor status --check -o json', { exit: 1 });
    assert.deepEqual([json.healthy, json.helmRelease, json.pools, json.nodes], [false, null, null, ONLINE]);
    assert.match(stderr, /500.*\n.*The database is locked/);
  });

  it('runs nothing once the endpoint has gone', async () => {
    sandbox.kubelet.answer(/node list/, async () => {
      await sandbox.store.patch(SLICE, { endpoints: [endpoint(false)] });
      return { stdout: [linstor.nodes] };
    });
    const { json, stderr } = await sandbox.cozy('linstor status -o json', { exit: 1 });
    assert.deepEqual([json.pools, json.replicas, sandbox.kubelet.calls.length], [null, null, 1]);
    assert.match(stderr, /has no ready endpoint/);
  });

  it('leaves pools and replicas out with --probe satellites', async () => {
    const { json } = await sandbox.cozy('linstor status --probe satellites --check -o json');
    assert.deepEqual([json.healthy, json.pools, json.replicas, sandbox.kubelet.calls], [true, null, null, []]);
  });
});
