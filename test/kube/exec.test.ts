import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { writeFileSync } from 'node:fs';
import { Failure } from '../../src/lib/base/errors.ts';
import { WebSocketServer } from 'ws';
import { streamCommand } from '../../src/lib/kube/exec-stream.ts';
import { ApiError } from '../../src/lib/kube/api-error.ts';
import { FixedCommand, OutcomeUnknown } from '../../src/lib/kube/exec.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';
import { object, pod } from '../support/objects.ts';

const POD = { namespace: 'apps', name: 'web' };

describe('pod exec, through the API server to a stand-in kubelet', () => {
  const sandbox = useSandbox();
  let traced;

  const connectAs = (flags, signal) =>
    connect(sandbox, { flags, signal, retries: 4, concurrency: 1, trace: (line) => traced.push(line) });
  const run = async (words, { flags, timeoutMs = 30_000, signal } = {}) =>
    (await connectAs(flags, signal)).exec.run(POD, { container: 'main', words, timeoutMs });

  before(() =>
    sandbox.reset([
      sandbox.kubelet.node('n1'),
      pod('apps/web', { spec: { nodeName: 'n1' } }),
      object('Role', 'apps/exec', { rules: [{ apiGroups: [''], resources: ['pods/exec'], verbs: ['get', 'create'] }] }),
      object('RoleBinding', 'apps/exec', {
        roleRef: { kind: 'Role', name: 'exec' },
        subjects: [{ kind: 'Group', name: 'storage' }],
      }),
    ]),
  );

  beforeEach(() => {
    traced = [];
    sandbox.proxy.clear();
    sandbox.kubelet.clear();
    sandbox.kubelet.answer(/^true$/, {});
  });

  it('passes words as they are, and returns both streams and the exit code', async () => {
    const words = ['print', 'two words', '$HOME;&+%20=#', 'é'];
    // Long enough for a character to be split between two frames.
    const stdout = '€'.repeat(50_000);
    sandbox.kubelet.answer(/^print/, { stdout, stderr: 'careful', exit: 20 });
    assert.deepEqual(await run(words), { exitCode: 20, stdout, stderr: 'careful' });
    assert.deepEqual(sandbox.kubelet.calls, [{ pod: 'apps/web', container: 'main', words, line: words.join(' ') }]);
  });

  it('runs a fixed command for a reader, and traces it without the token', async () => {
    const { reader } = await connectAs();
    assert.equal((await reader.inspect(POD, FixedCommand.of('main', ['true']))).exitCode, 0);
    assert.match(traced.join('\n'), /^GET \/api\/v1\/namespaces\/apps\/pods\/web\/exec\?\S+ 101 \(exit 0\) \d+ms$/);
    assert.ok(!traced[0].includes(sandbox.plane.token));
  });

  for (const [what, reply, message] of [
    ['a dropped connection', { end: 'cut' }, /ended without an exit status/],
    ['a clean close with no status', { end: 'close' }, /ended without an exit status/],
    ['a status with no exit code', { status: { status: 'Failure', message: 'no such file' } }, /no such file/],
  ]) {
    it(`takes ${what} for a failure, and does not try again`, async () => {
      sandbox.kubelet.answer(/./, { stdout: 'all is well', ...reply });
      await assert.rejects(run(['true']), (error) => error instanceof OutcomeUnknown && message.test(error.message));
      assert.equal(sandbox.kubelet.calls.length, 1);
    });
  }

  it('gives up on a command that does not end', async () => {
    sandbox.kubelet.answer(/./, { end: 'hang' });
    await assert.rejects(run(['true'], { timeoutMs: 200 }), /did not end within 200ms/);
  });

  it("ends with its signal's reason", async () => {
    const controller = new AbortController();
    sandbox.kubelet.answer(/./, () => (controller.abort(new Failure('enough')), { end: 'hang' }));
    await assert.rejects(run(['true'], { signal: controller.signal }), /^Error: enough$/);
  });

  it('does not try a failed handshake again, whatever the retries', async () => {
    for (const fault of [503, 'reset']) {
      sandbox.proxy.clear();
      sandbox.proxy.fail(/exec$/, fault, { times: 1 });
      await assert.rejects(run(['true']), ApiError);
      assert.equal(sandbox.proxy.requests.length, 1);
    }
  });

  it("quotes the kubelet's refusal", async () => {
    sandbox.kubelet.answer(/./, { refuse: 'container not found ("main")' });
    await assert.rejects(run(['true']), /cannot exec in Pod apps\/web: .*container not found/);
  });

  it('is subject to RBAC as the impersonated user and groups', async () => {
    await assert.rejects(run(['true'], { flags: { as: 'viewer' } }), {
      status: 403,
      next: 'This needs the permission "get" and "create" on "pods/exec" in namespace apps.',
    });
    assert.deepEqual(sandbox.kubelet.calls, []);
    assert.equal((await run(['true'], { flags: { as: 'viewer', asGroups: ['others', 'storage'] } })).exitCode, 0);
  });

  it('logs in again after a 401, and runs the command once', async () => {
    const tokenFile = sandbox.write('token', 'expired');
    const kubeconfig = sandbox.plane.writeKubeconfig('rotated', { port: sandbox.proxy.port, user: { tokenFile } });
    sandbox.proxy.before(/exec$/, () => writeFileSync(tokenFile, sandbox.plane.token));
    assert.equal((await run(['true'], { flags: { kubeconfig } })).exitCode, 0);
    assert.match(traced[0], / 401 /);
    assert.equal(sandbox.kubelet.calls.length, 1);
  });

  it("goes through the kubeconfig's proxy", async () => {
    const tunnels = [];
    const proxy = http.createServer().on('connect', (request, socket) => {
      tunnels.push(request.url);
      const upstream = net.connect(sandbox.plane.port, '127.0.0.1').on('error', () => socket.destroy());
      socket.on('error', () => upstream.destroy()).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(upstream).pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    const cluster = { 'proxy-url': `http://127.0.0.1:${proxy.address().port}` };
    const kubeconfig = sandbox.plane.writeKubeconfig('tunnelled', { port: sandbox.plane.port, cluster });
    assert.equal((await run(['true'], { flags: { kubeconfig } }).finally(() => proxy.close())).exitCode, 0);
    assert.deepEqual(tunnels, [`127.0.0.1:${sandbox.plane.port}`]);
  });

  it('pings while a command is silent, so that no balancer cuts the stream', async () => {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    await once(server, 'listening');
    server.on('connection', (socket) => socket.on('ping', () => socket.send(Buffer.from('\x03{"status":"Success"}'))));
    const url = `ws://127.0.0.1:${server.address().port}`;
    const end = await streamCommand(url, {}, new AbortController().signal).finally(() => server.close());
    assert.equal(end.output.exitCode, 0);
  });

  it('does not trust a server that the kubeconfig does not', async () => {
    const cluster = { 'tls-server-name': 'another.invalid' };
    const kubeconfig = sandbox.plane.writeKubeconfig('misnamed', { port: sandbox.plane.port, cluster });
    await assert.rejects(run(['true'], { flags: { kubeconfig } }), /altnames/);
  });
});
