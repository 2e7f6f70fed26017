import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { proxyFor } from '../../src/lib/kube/proxy-choice.ts';
import { useSandbox } from '../support/hooks.ts';
import { stamp } from '../support/objects.ts';

describe('the choice of a proxy', () => {
  const PROXY = 'http://proxy.example:3128';
  for (const [server, exemptions, proxied] of [
    ['api.example.org', '', true],
    ['api.example.org', '*', false],
    ['api.example.org', 'other.test, EXAMPLE.org', false],
    ['api.example.org', 'ample.org', true],
    ['example.org', '.example.org', true],
    ['api.example.org:6443', 'api.example.org:6443', false],
    ['api.example.org:6443', 'api.example.org:443', true],
    ['192.0.2.7', '192.0.2.0/28', false],
    ['192.0.2.17', '192.0.2.0/28', true],
    ['[2001:db8::1]', '2001:db8::/32', false],
    ['localhost', '', false],
  ]) {
    it(`${proxied ? 'takes' : 'passes'} it for ${server} with NO_PROXY="${exemptions}"`, () => {
      const chosen = proxyFor(new URL(`https://${server}`), undefined, { HTTPS_PROXY: PROXY, no_proxy: exemptions });
      assert.equal(chosen, proxied ? PROXY : undefined);
    });
  }

  it("puts the kubeconfig's own before the environment's", () => {
    assert.equal(proxyFor(new URL('https://localhost'), PROXY, { HTTPS_PROXY: 'http://other', NO_PROXY: '*' }), PROXY);
  });
});

describe("a kubeconfig's proxy-url", () => {
  const sandbox = useSandbox();
  before(() => sandbox.reset([stamp(54)]));
  let tunnels;

  /** Whatever is asked for, it leads to the sandbox. */
  function tunnel(socket) {
    tunnels++;
    const upstream = net.connect(sandbox.plane.port, '127.0.0.1');
    for (const each of [socket, upstream]) each.on('error', () => socket.destroy());
    socket.pipe(upstream).pipe(socket);
  }

  const PROXIES = {
    http: () =>
      http.createServer().on('connect', (_, socket) => {
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        tunnel(socket);
      }),
    socks5: () =>
      net.createServer(async (socket) => {
        for (const answer of [
          [5, 0],
          [5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
        ]) {
          await once(socket, 'data');
          socket.write(Buffer.from(answer));
        }
        tunnel(socket);
      }),
  };

  for (const [scheme, createProxy] of Object.entries(PROXIES)) {
    it(`carries the requests over ${scheme}`, async () => {
      tunnels = 0;
      const proxy = createProxy().listen(0, '127.0.0.1').unref();
      await once(proxy, 'listening');
      const cluster = { 'proxy-url': `${scheme}://127.0.0.1:${proxy.address().port}` };
      const kubeconfig = sandbox.plane.writeKubeconfig(scheme, { port: sandbox.plane.port, cluster });
      const { json } = await sandbox
        .cozy(`migrate status --kubeconfig ${kubeconfig} -o json`)
        .finally(() => proxy.close());
      assert.equal(json.stamp, 54);
      assert.ok(tunnels > 0);
    });
  }
});
