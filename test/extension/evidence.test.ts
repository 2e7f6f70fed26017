import assert from 'node:assert/strict';
import { findCauses } from '../../src/lib/health/causes/search.ts';
import { Account } from '../deploy/account.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';
import { condition, object, volumeClaim } from '../support/objects.ts';
import { appliedBy, controlledBy, createInTurn, podOn, readyApp, waitingFor, warning, workload } from './below.ts';
import { LONG_AGO, PASSWORD, release, settled } from './objects.ts';

const JUST_NOW = '2999-01-01T00:00:00Z';
const unready = (lastTransitionTime = LONG_AGO, type = 'Ready') => ({
  conditions: [condition(type, false, { reason: 'Broken', lastTransitionTime })],
});
const owned = (owner, more) => ({ ownerReferences: controlledBy(owner), ...more });
const monitor = ({ at, marks }) =>
  object('WorkloadMonitor', at('monitor'), { status: { operational: false }, ...marks });

function recorded(place, { status }) {
  const [helmRelease, record] = settled(place);
  return [withStatus(helmRelease, status), record];
}

function withStatus(one, fields) {
  return { ...one, status: { ...one.status, ...fields } };
}

function deploymentWith({ place, marks }, options, podsOf) {
  const deployment = workload('Deployment', place, { ...options, ...marks });
  const set = workload('ReplicaSet', place, owned(deployment));
  return [deployment, set, ...podsOf((more) => owned(set, more))];
}

const evicted = (place, options) =>
  withStatus(podOn('up', place, { phase: 'Failed', ...options }), { reason: 'Evicted', message: 'exceeds the limit' });

function disk({ at, place, marks }, running, importer) {
  const conditions = [condition('Running', running, { message: running ? '' : 'got 404' })];
  const volume = object('DataVolume', place, { status: { phase: 'ImportInProgress', conditions }, ...marks });
  const dataSourceRef = { apiGroup: 'cdi.kubevirt.io', kind: 'VolumeImportSource', name: 'source' };
  const claim = volumeClaim(place, owned(volume, { spec: { dataSourceRef }, status: { phase: 'Pending' } }));
  const prime = volumeClaim(at('prime'), owned(claim, { spec: { volumeName: 'pv' }, status: { phase: 'Bound' } }));
  const vm = object('VirtualMachine', at('vm'), {
    spec: { template: { spec: { volumes: [{ dataVolume: { name: 'it' } }] } } },
    status: { printableStatus: 'Provisioning', ...unready() },
    ...marks,
  });
  return [volume, claim, prime, vm, ...(importer ? [podOn('up', at('importer'), owned(prime, importer))] : [])];
}

/** Each story has a namespace of its own, with the Ready app `Postgres db`. Then come its causes, and words of the first. */
const STORIES = {
  verdict: [
    ({ place, marks }) => [object('Kafka', place, { status: unready(), ...marks })],
    ['not-ready Kafka it'],
    'Broken',
  ],
  'verdict-in-grace': [
    (own) => [object('Kafka', own.place, { status: unready(JUST_NOW), ...own.marks }), monitor(own)],
    [],
  ],
  'below-tells-more': [
    ({ at, place, marks }) => {
      const database = object('MariaDB', place, { status: unready(), ...marks });
      const user = object('Grant', at('user'), { spec: { mariaDbRef: { name: 'it' } }, status: unready(), ...marks });
      return [database, user, podOn('up', place, owned(database, { container: waitingFor('CrashLoopBackOff') }))];
    },
    ['crash-loop Pod it'],
  ],
  'below-tells-nothing': [
    ({ place, marks }) => {
      const cluster = object('Cluster', place, { status: unready(), ...marks });
      return [cluster, podOn('up', place, owned(cluster, { since: JUST_NOW }))];
    },
    ['not-ready Cluster it'],
  ],
  'unknown-operator': [
    ({ place, marks }) => {
      const owner = object('KubeVirt', place, { status: unready(LONG_AGO, 'Available'), ...marks });
      return [owner, podOn('up', place, owned(owner, { ready: true }))];
    },
    ['not-ready KubeVirt it'],
  ],
  'in-inventory': [
    ({ at }) => [
      ...recorded(at('more'), {
        status: { inventory: { entries: [{ id: 'in-inventory_it_metallb.io_IPAddressPool', v: 'v1beta1' }] } },
      }),
      object('IPAddressPool', at('it'), { status: unready(), labels: appliedBy(at('more')) }),
    ],
    ['not-ready IPAddressPool it'],
  ],
  'never-joins': [
    ({ place, marks }) => {
      const pool = object('MachineDeployment', place, { status: { conditions: [condition('Ready', true)] }, ...marks });
      return [pool, object('Machine', place, owned(pool, { status: unready(LONG_AGO, 'NodeHealthy') }))];
    },
    ['not-ready Machine it'],
  ],
  hibernated: [
    (own) => [
      object('Cluster', own.place, { annotations: { 'cnpg.io/hibernation': 'on' }, status: unready(), ...own.marks }),
      monitor(own),
    ],
    [],
  ],
  'stopped-vm': [
    (own) => [
      object('VirtualMachine', own.place, { status: { printableStatus: 'Stopped' }, ...own.marks }),
      monitor(own),
    ],
    [],
  ],
  'starting-vm': [
    (own) => [
      object('VirtualMachine', own.place, {
        status: { printableStatus: 'Starting', ...unready(JUST_NOW) },
        ...own.marks,
      }),
      monitor(own),
    ],
    [],
  ],
  'scaled-to-zero': [
    (own) => {
      const set = workload('StatefulSet', own.place, own.marks);
      return [{ ...set, spec: { ...set.spec, replicas: 0 } }, monitor(own)];
    },
    [],
  ],
  'io-error': [
    ({ place, marks }) => {
      const conditions = [condition('Paused', true, { reason: 'PausedIOError', lastTransitionTime: JUST_NOW })];
      return [object('VirtualMachine', place, { status: { printableStatus: 'Paused', conditions }, ...marks })];
    },
    ['io-error VirtualMachine it'],
  ],
  'not-replaced': [
    ({ at, place, marks }) => {
      const cluster = object('Cluster', place, {
        spec: { instances: 2 },
        status: { conditions: [condition('Ready', true)] },
        ...marks,
      });
      const ended = podOn('up', place, owned(cluster, { phase: 'Succeeded' }));
      ended.status.conditions.push(condition('DisruptionTarget', true, { message: 'imminent node shutdown' }));
      return [cluster, ended, podOn('up', at('other'), owned(cluster, { ready: true }))];
    },
    ['not-ready Pod it'],
    'imminent node shutdown',
  ],
  replaced: [
    (own) => deploymentWith(own, { ready: true }, (of) => [evicted(own.at('a'), of()), evicted(own.at('b'), of())]),
    [],
  ],
  'being-replaced': [
    (own) =>
      deploymentWith(own, {}, (of) => [evicted(own.at('a'), of()), podOn('up', own.place, of({ since: JUST_NOW }))]),
    [],
  ],
  'evicted-again': [
    (own) =>
      deploymentWith(own, { ready: true }, (of) => [
        evicted(own.at('a'), of()),
        evicted(own.at('b'), of({ since: JUST_NOW })),
      ]),
    ['evicted Pod b'],
    'exceeds the limit',
  ],
  'no-account': [
    (own) => {
      const failure = condition('ReplicaFailure', true, { message: 'serviceaccount "gone" not found' });
      return deploymentWith(own, { conditions: [failure, ...unready(JUST_NOW, 'Available').conditions] }, () => []);
    },
    ['not-ready Deployment it'],
    '"gone" not found',
  ],
  ...Object.fromEntries(
    [
      ['between-crashes', { ran: 540, waited: 40, runs: 5 }, ['crash-loop Pod it']],
      ['outlived-its-crash', { ran: 25, waited: 40, runs: 40 }, []],
      ['restarted-at-once', { ran: 540, waited: 1, runs: 5 }, []],
    ].map(([name, { ran, waited, runs }, causes]) => {
      const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();
      const podOf = ({ place, marks }) => {
        const terminated = { exitCode: 1, startedAt: ago(runs + waited + ran), finishedAt: ago(runs + waited) };
        const container = { restartCount: 4, state: { running: { startedAt: ago(runs) } }, lastState: { terminated } };
        return [podOn('up', place, { ready: true, container, ...marks })];
      };
      return [name, [podOf, causes]];
    }),
  ),
  'old-crash': [
    ({ place, marks }) => {
      const container = { state: { running: {} }, lastState: { terminated: { exitCode: 1, finishedAt: LONG_AGO } } };
      return [podOn('up', place, { container, since: JUST_NOW, ...marks })];
    },
    [],
  ],
  ...Object.fromEntries(
    [
      ['no-secret', waitingFor('ContainerCreating'), ['bad-config Pod it']],
      ['secret-came', { state: { running: {} } }, []],
    ].map(([name, container, causes]) => [
      name,
      [
        ({ place, marks }) => {
          const pod = podOn('up', place, { phase: 'Pending', container, since: JUST_NOW, ...marks });
          return [pod, { ...warning(pod, 'MountVolume.SetUp failed: secret "tls" not found'), reason: 'FailedMount' }];
        },
        causes,
      ],
    ]),
  ),
  liveness: [
    ({ place, marks }) => {
      const pod = podOn('up', place, { container: waitingFor('CrashLoopBackOff'), ...marks });
      return [pod, warning(pod, 'Liveness probe failed: connection refused')];
    },
    ['crash-loop Pod it'],
    'Liveness probe failed',
  ],
  'import-fails': [
    (own) => disk(own, false, { container: waitingFor('CrashLoopBackOff') }),
    ['crash-loop Pod importer'],
    'got 404',
  ],
  'importer-gone': [(own) => disk(own, false), ['not-ready DataVolume it'], 'got 404'],
  importing: [(own) => disk(own, true, { ready: true }), []],
};

describe('extension why: healthy needs evidence', () => {
  const sandbox = useSandbox();
  const why = (words, exit) => sandbox.cozy(`extension why ${words}`, { exit });
  const json = async (words, exit) => (await why(`${words} -o json`, exit)).json;
  const named = ({ cause, id }) => `${cause} ${id.replace(/ .*\//, ' ')}`;
  let found;

  before(async function () {
    this.timeout(120_000);
    const objects = Object.entries(STORIES).map(([namespace, [build]]) => {
      const at = (name) => `${namespace}/${name}`;
      return [
        ...readyApp('Postgres', at('db')),
        ...build({ at, place: at('it'), marks: { labels: appliedBy(at('postgres-db')) } }),
      ];
    });
    const serve = [
      ...new Set(
        objects
          .flat()
          .filter(({ apiVersion }) => apiVersion.includes('.'))
          .map(({ kind }) => kind),
      ),
    ];
    await sandbox.reset([sandbox.kubelet.node('up'), object('Namespace', 'cozy-system')], { serve });
    await Promise.all(objects.map((story) => createInTurn(sandbox.store, story)));
    sandbox.proxy.clear();
    found = await findCauses((await connect(sandbox)).reader);
    assert.deepEqual(
      [found.failedReads.unread, sandbox.proxy.lines.filter((line) => line.includes('secrets'))],
      [[], []],
    );
  });
  beforeEach(() => sandbox.proxy.clear());

  for (const [namespace, [, expected, words = '']] of Object.entries(STORIES)) {
    it(`finds ${expected.join(' and ') || 'nothing'} in "${namespace}", without Secrets`, () => {
      const causes = [...found.releases.values()].flatMap((one) =>
        one.release.namespace === namespace ? one.causes : [],
      );
      assert.deepEqual(causes.map(named), expected);
      assert.ok((causes[0]?.message ?? '').includes(words), causes[0]?.message);
    });
  }

  it('finds the same from a snapshot', async () => {
    await sandbox.cozy('snapshot save saved.json.gz');
    assert.deepEqual((await json('--snapshot saved.json.gz')).causes, JSON.parse(JSON.stringify(found.causes)));
  });

  it('lists only the kinds of its inventory for a release that has one', async () => {
    const entries = [
      { id: 'recorded_it_kafka.strimzi.io_Kafka', v: 'v1beta2' },
      { id: 'recorded_it__Service', v: 'v1' },
    ];
    await sandbox.store.create(...recorded('recorded/app', { status: { inventory: { entries } } }));
    sandbox.proxy.clear();
    assert.equal((await json('-n recorded --check')).healthy, true);
    assert.deepEqual(
      sandbox.proxy.lines.flatMap((line) => /kafkas|mariadbs|clusters/.exec(line) ?? []),
      ['kafkas'],
    );
  });

  it('is not healthy with a cause, for which --check exits 3', async () => {
    assert.equal((await json('-n verdict --check', 3)).healthy, false);
    const { stdout } = await why('-n verdict --check --shallow');
    assert.match(stdout, /speaks of releases only/);
  });

  it("is not healthy when an operator's kind cannot be read, and names the grant of the account that was refused", async () => {
    const account = await Account.of(sandbox, 'read');
    await account.grant('read-secrets');
    const { json, stderr } = await account.cozy('extension why -n in-inventory -o json', { exit: 1 });
    assert.deepEqual([json.healthy, json.unread.map(({ resource }) => resource)], [false, ['ipaddresspools']]);
    const logs = await account.cozy('extension why -n liveness --logs', { exit: 1 });
    assert.doesNotMatch(stderr, /snapshot\.yaml/);
    assert.match(logs.stderr, /granted by deploy\/rbac\/grants\/read-logs\.yaml\.$/m);
  });

  it('has as a root a failing release that the selected one made', async () => {
    const addOn = release('made/web-addon', { ready: 'InstallFailed', labels: appliedBy('made/web') });
    await sandbox.store.create(...settled('made/web'), addOn);
    const { healthy, roots } = await json('made/web');
    assert.deepEqual([healthy, roots.map(({ id }) => id)], [false, ['HelmRelease made/web-addon']]);
  });

  it("takes, for a namespace, the failing release that Helm's annotations on it name", async () => {
    const annotations = { 'meta.helm.sh/release-namespace': 'parent', 'meta.helm.sh/release-name': 'child' };
    await sandbox.store.create(
      object('Namespace', 'child', { annotations }),
      release('parent/child', { ready: 'InstallFailed' }),
    );
    assert.deepEqual(
      (await json('-n child')).roots.map(({ id }) => id),
      ['HelmRelease parent/child'],
    );
  });

  for (const start of ['pod/it -n below-tells-more', 'MariaDB/it', 'grants.k8s.mariadb.com/user -n below-tells-more']) {
    it(`starts from ${start}, and says whose it is`, async () => {
      const { object, causes } = await json(start);
      assert.deepEqual(
        [object.app, object.release, causes.map(named)],
        ['Postgres db', 'HelmRelease below-tells-more/postgres-db', ['crash-loop Pod it']],
      );
    });
  }

  it('points from an object that is well to what else of its release is broken', async () => {
    const { stdout } = await why('po/other -n not-replaced --check');
    assert.match(stdout, /Nothing is wrong at or below it[^]*extension why not-replaced\/postgres-db$/m);
  });

  it('takes an app, a namespace or a node as KIND/NAME too', async () => {
    const answers = await Promise.all(['Postgres/db -n verdict', 'ns/verdict', 'node/up'].map((words) => json(words)));
    assert.deepEqual(
      answers.map(({ causes }) => causes.map(named)),
      [['not-ready Kafka it'], ['not-ready Kafka it'], []],
    );
  });

  it('refuses an object that is absent, ambiguous or of no kind', async () => {
    assert.match((await why('pod/none -n verdict', 1)).stderr, /there is no Pod named none/);
    assert.match((await why('Kafka/it', 2)).stderr, /2 objects are named/);
    assert.match((await why('Gadget/it -n verdict', 2)).stderr, /no kind or app fits/);
  });

  it('answers a name that is no release with what is near it', async () => {
    for (const name of ['db', 'postgres-db-1', 'postgers-db']) {
      assert.match(
        (await why(`${name} -n verdict`, 1)).stderr,
        /HelmRelease verdict\/postgres-db \(app Postgres\/db\)/,
      );
    }
  });

  it('adds the masked log of the previous run with --logs, and reads none without', async () => {
    await why('-n liveness');
    assert.ok(!sandbox.proxy.lines.some((line) => line.endsWith('/log')));
    sandbox.kubelet.logs.set('liveness/it', `connecting to postgres://app:${PASSWORD}@db\nboom\n`);
    assert.deepEqual((await json('-n liveness --logs')).causes[0].log, [
      'connecting to postgres://(hidden)@db',
      'boom',
    ]);
    assert.match(sandbox.proxy.requests.find(({ line }) => line.endsWith('/log')).url, /previous=true/);
  });

  it('masks a password in a coloured log', async () => {
    sandbox.kubelet.logs.set('liveness/it', `\x1b[36mpassword\x1b[0m=\x1b[1m${PASSWORD}\x1b[0m\n`);
    assert.deepEqual((await json('-n liveness --logs')).causes[0].log, ['password=(hidden)']);
  });

  it('repairs an app by its own name', async () => {
    const { json } = await sandbox.cozy('extension repair --app postgres/db -n verdict --dry-run -o json');
    assert.equal(json.object, 'HelmRelease verdict/postgres-db');
    await sandbox.cozy('extension repair --dry-run', { exit: 2 });
  });
});
