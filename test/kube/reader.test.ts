import assert from 'node:assert/strict';
import { ConfigMap, defineKind } from '../../src/lib/kube/kinds.ts';
import { list } from '../../src/lib/kube/reader.ts';
import { connect } from '../support/connect.ts';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';

const Redis = defineKind('databases.spotahome.com/v1', 'RedisFailover');
const ONE = { namespace: 'apps', name: 'c0' };
const MORE_THAN_A_PAGE = 520;
const status = (code, more) => ({ status: code, body: { kind: 'Status', status: 'Failure', code, ...more } });

describe('reads', () => {
  const sandbox = useSandbox();
  const readerWith = async (options) => (await connect(sandbox, options)).reader;
  const isLaterPage = ({ url }) => url.includes('continue=');

  before(() => {
    const maps = Array.from({ length: MORE_THAN_A_PAGE }, (_, index) => object('ConfigMap', `apps/c${index}`));
    return sandbox.reset([...maps, object('RedisFailover', 'apps/c0')]);
  });
  beforeEach(() => sandbox.proxy.clear());

  it('tell found, absent and not served apart', async () => {
    const reader = await readerWith();
    const lookups = [
      [Redis, ONE],
      [Redis, { ...ONE, name: 'other' }],
      [ConfigMap, { ...ONE, namespace: 'nowhere' }],
      [defineKind('databases.spotahome.com/v1', 'Other'), ONE],
      [defineKind('nothing.example/v1', 'RedisFailover'), ONE],
    ];
    assert.deepEqual(await Promise.all(lookups.map(async (asked) => (await reader.lookup(...asked)).state)), [
      'found',
      'absent',
      'absent',
      'not-served',
      'not-served',
    ]);
  });

  for (const [what, fault] of Object.entries({
    403: 403,
    429: 429,
    503: 503,
    'a broken connection': 'reset',
    'no answer': 'hang',
    "a proxy's own 404": { status: 404, body: '<html>Not Found</html>' },
    'a 404 about something else': status(404, { reason: 'NotFound', details: { name: 'other' } }),
    'a login page': { status: 200, body: '<html>Sign in</html>' },
    'JSON that is no object of the API': { status: 200, body: { ok: true } },
  })) {
    it(`never take ${what} for absent, empty or not served`, async () => {
      sandbox.proxy.fail(/./, fault);
      const reader = await readerWith({ requestTimeoutMs: fault === 'hang' ? 100 : 0 });
      for (const read of [
        () => reader.lookup(ConfigMap, ONE),
        () => list(reader, ConfigMap),
        () => reader.serves(Redis),
      ]) {
        await assert.rejects(read, { exitCode: 1, message: /^cannot / });
      }
    });
  }

  it('fail when a later page never comes', async () => {
    sandbox.proxy.fail(isLaterPage, 500);
    await assert.rejects(list(await readerWith(), ConfigMap, { namespace: 'apps' }), /cannot list ConfigMap objects/);
  });

  it('start a list over when its token has expired, and give each object once', async () => {
    sandbox.proxy.fail(isLaterPage, status(410, { reason: 'Expired' }), { times: 1 });
    const listed = await list(await readerWith(), ConfigMap, { namespace: 'apps' });
    assert.equal(listed.length, MORE_THAN_A_PAGE);
    assert.deepEqual(sandbox.proxy.requests.map(isLaterPage), [false, true, false, true]);
  });

  it('give up on a list whose token always expires', async () => {
    sandbox.proxy.fail(isLaterPage, status(410, { reason: 'Expired' }));
    await assert.rejects(list(await readerWith(), ConfigMap, { namespace: 'apps' }), { status: 410 });
  });

  it('are tried again --retries times, no sooner than Retry-After', async () => {
    const times = [];
    const busy = () => times.push(Date.now()) && { ...status(429), headers: { 'retry-after': '1' } };
    sandbox.proxy.fail(/./, busy);
    await assert.rejects((await readerWith({ retries: 1 })).lookup(ConfigMap, ONE), { status: 429 });
    assert.equal(times.length, 2);
    assert.ok(times[1] - times[0] >= 990);
  });

  it('keep to --concurrency', async () => {
    const reader = await readerWith({ concurrency: 3 });
    let open;
    const gate = new Promise((resolve) => (open = resolve));
    sandbox.proxy.before(/./, () => gate, { times: Infinity });
    const reads = Promise.all(Array.from({ length: 10 }, () => reader.lookup(ConfigMap, ONE)));
    await eventually('three requests', () => sandbox.proxy.lines.length >= 3);
    await new Promise((resolve) => setTimeout(resolve, 100));
    const held = sandbox.proxy.lines.length;
    open();
    assert.deepEqual([held, (await reads).length], [3, 10]);
  });

  it('do not believe an /apis that leaves out a group that exists', async () => {
    const body = {
      kind: 'APIGroupDiscoveryList',
      items: [{ metadata: { name: 'apiextensions.k8s.io' }, versions: [] }],
    };
    sandbox.proxy.fail(/^GET \/apis$/, { status: 200, body }, { times: 1 });
    assert.equal(await (await readerWith()).serves(Redis), true);
  });

  it('take a kind of an aggregated API that is down for unknown', async () => {
    const spec = { group: 'down.example', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 };
    const services = '/apis/apiregistration.k8s.io/v1/apiservices';
    // The Service does not exist, so the API server has nothing to dial.
    const backend = { service: { namespace: 'apps', name: 'absent' }, insecureSkipTLSVerify: true };
    await sandbox.plane.request('POST', services, {
      metadata: { name: 'v1.down.example' },
      spec: { ...spec, ...backend },
    });
    try {
      await eventually('the group', async () =>
        JSON.stringify(await sandbox.plane.request('GET', '/apis')).includes('down.example'),
      );
      const reader = await readerWith();
      await assert.rejects(list(reader, defineKind('down.example/v1', 'Thing')), /down\.example/);
      assert.equal(await reader.serves(Redis), true);
    } finally {
      await sandbox.plane.request('DELETE', `${services}/v1.down.example`);
    }
  });
});
