// Each way of connecting is tried by the real kubectl and by the plugin. The server must see the same client twice.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { parse, stringify } from 'yaml';
import { useSandbox } from '../support/hooks.ts';
import { stamp } from '../support/objects.ts';
import { certify, gatewayTo, idToken, issuer, listen, proxiesTo } from './gateway.ts';

describe('connecting as kubectl does', () => {
  const sandbox = useSandbox();
  const [seen, asked, servers, ports] = [[], [], [], {}];
  const oidc = { uses: 0, lifetime: 600 };
  let root, middle, client;

  before(async () => {
    await sandbox.reset([stamp(54)]);
    mkdirSync(`${sandbox.home}/roots`);
    root = certify(`${sandbox.home}/roots`, 'root');
    middle = certify(sandbox.home, 'middle', { issuer: root });
    client = certify(sandbox.home, 'client', { issuer: middle, names: 'DNS:client' });
    const leaf = certify(sandbox.home, 'leaf', { issuer: middle, names: 'IP:127.0.0.1,IP:::1,DNS:api.test' });
    const tls = { key: leaf.key, cert: Buffer.concat([leaf.cert, middle.cert]) };
    const start = async (name, server) => (servers.push(server), (ports[name] = await listen(server)));
    const serve = gatewayTo(sandbox.plane, seen, issuer(oidc));
    await start('gateway', https.createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, serve));
    await start('plain', http.createServer(serve));
    for (const [scheme, proxy] of Object.entries(proxiesTo(ports.gateway, tls, asked))) await start(scheme, proxy);
  });
  after(() => servers.forEach((server) => server.close()));

  const configure = ({ cluster, user = { token: 'from-file' } }) =>
    sandbox.plane.writeKubeconfig('gateway', {
      port: ports.gateway,
      user,
      cluster: { 'certificate-authority': root.certFile, ...cluster },
    });

  /** What the servers saw of each program; undefined for one that did not get through. */
  async function tryBoth({ flags = '', env, ...config }) {
    const results = [];
    for (const command of ['get --raw /version', 'cozy migrate status --retries 0']) {
      seen.length = asked.length = 0;
      const options = { env: { KUBECONFIG: configure(config), ...env }, exit: 'any' };
      const { exit, stderr } = await sandbox.kubectl(`${command} ${flags}`.trim(), options);
      assert.doesNotMatch(stderr, /node:|a fault in/);
      results.push(exit === 0 ? { ...seen.at(-1), proxied: asked.at(-1) } : stderr);
    }
    return results;
  }
  const untrusting = { 'certificate-authority': undefined };
  const proxy = (scheme, login = '') => `${scheme}://${login}127.0.0.1:${ports[scheme]}`;

  for (const [way, setUp] of Object.entries({
    'an intermediate CA alone': () => ({ cluster: { 'certificate-authority': middle.certFile } }),
    SSL_CERT_FILE: () => ({ cluster: untrusting, env: { SSL_CERT_FILE: root.certFile } }),
    SSL_CERT_DIR: () => ({ cluster: untrusting, env: { SSL_CERT_DIR: `${sandbox.home}/none:${sandbox.home}/roots` } }),
    '--insecure-skip-tls-verify': () => ({ flags: '--insecure-skip-tls-verify' }),
    '--tls-server-name': () => ({ flags: '--tls-server-name api.test' }),
    'an address for --tls-server-name': () => ({ flags: '--tls-server-name ::1' }),
    'flags alone': () => ({
      env: { KUBECONFIG: '' },
      flags: `-s https://127.0.0.1:${ports.gateway} --certificate-authority ${root.certFile} --token typed --cache-dir cache`,
    }),
    '-s with no scheme, as for kubectl proxy': () => ({
      env: { KUBECONFIG: '' },
      flags: `-s 127.0.0.1:${ports.plain}`,
    }),
    '--client-certificate': () => ({ user: {}, flags: '--client-certificate client.crt --client-key client.key' }),
    '--username': () => ({ user: {}, flags: '--username ann --password pw' }),
    '--as-uid and --disable-compression': () => ({
      flags: '--as ann --as-uid 7 --as-group a --as-group b --disable-compression',
    }),
    'an IPv6 server behind a proxy with a password': () => ({
      cluster: { server: `https://[::1]:${ports.gateway}`, 'proxy-url': proxy('http', 'ann:p%40w@') },
    }),
    'an IPv6 server behind a SOCKS proxy': () => ({
      cluster: { server: `https://[::1]:${ports.gateway}`, 'proxy-url': proxy('socks5') },
    }),
    "an https proxy signed by the kubeconfig's CA": () => ({ cluster: { 'proxy-url': proxy('https') } }),
  })) {
    it(`works with ${way}`, async () => {
      const [theirs, ours] = await tryBoth(setUp());
      assert.equal(typeof theirs, 'object', theirs);
      assert.deepEqual(ours, theirs);
    });
  }

  for (const [way, setUp, cause] of [
    ['a CA that the machine does not trust', () => ({ cluster: untrusting }), /certificate/],
    [
      "SSL_CERT_FILE beside the kubeconfig's own CA",
      () => ({ cluster: { 'certificate-authority': sandbox.plane.caFile }, env: { SSL_CERT_FILE: root.certFile } }),
      /certificate/,
    ],
    [
      'another name behind a proxy',
      () => ({ cluster: { server: `https://localhost:${ports.gateway}`, 'proxy-url': proxy('http') } }),
      /altnames/,
    ],
    ['a certificate without its key', () => ({ flags: `--client-certificate ${client.certFile}` }), /no key/],
    ['a password beside a token', () => ({ flags: '--username ann --password pw' }), /with a token/],
  ]) {
    it(`fails for ${way}`, async () => {
      const [theirs, ours] = await tryBoth(setUp());
      assert.equal(typeof theirs, 'string');
      assert.match(ours, cause);
    });
  }

  it("does not take a proxy's refusal for the server's answer", async () => {
    const absent = JSON.stringify({ kind: 'Status', reason: 'NotFound', details: { name: 'cozystack-version' } });
    const liar = http
      .createServer()
      .on('connect', (_, socket) => socket.on('error', () => {}).end(`HTTP/1.1 404 Not Found\r\n\r\n${absent}`));
    servers.push(liar);
    const kubeconfig = configure({ cluster: { 'proxy-url': `http://127.0.0.1:${await listen(liar)}` } });
    const { stderr } = await sandbox.cozy(`migrate status --kubeconfig ${kubeconfig}`, { exit: 1 });
    assert.match(stderr, /the proxy answered 404 Not Found/);
  });

  it('ends with exit 1 after a warning, with --warnings-as-errors', async () => {
    const body = { kind: 'Status', reason: 'NotFound', details: { name: 'cozystack-version' } };
    sandbox.proxy.fail(/cozystack-version$/, { status: 404, body, headers: { warning: '299 - "going away"' } });
    await sandbox.cozy('migrate status');
    assert.match((await sandbox.cozy('migrate status --warnings-as-errors', { exit: 1 })).stderr, /going away/);
    sandbox.proxy.clear();
  });

  describe('with an oidc token that has expired', () => {
    function expired(refreshToken = `refresh-${oidc.uses}`) {
      const config = {
        'idp-issuer-url': `https://127.0.0.1:${ports.gateway}/`,
        'idp-certificate-authority-data': root.cert.toString('base64'),
        'client-id': 'kubernetes',
        'client-secret': 'client secret&',
        'refresh-token': refreshToken,
        'id-token': idToken(-60),
      };
      const file = configure({ user: { 'auth-provider': { name: 'oidc', config } } });
      return sandbox.write('sso.yaml', `# Mine.\n${stringify(parse(readFileSync(file, 'utf8')))}`);
    }

    it('refreshes it once, and leaves the new tokens for kubectl', async () => {
      const [file, usesBefore] = [expired(), oidc.uses];
      const { mode } = statSync(file);
      // So short that kubectl must use the refresh token that the plugin saved.
      oidc.lifetime = 5;
      const { stderr } = await sandbox.cozy(`migrate status -v --kubeconfig ${file}`);
      assert.equal(seen.at(-1).authorization, `Bearer ${oidc.token}`);
      assert.doesNotMatch(stderr, /refresh-|secret&|eyJ/);
      assert.deepEqual([oidc.uses, statSync(file).mode], [usesBefore + 1, mode]);
      assert.match(readFileSync(file, 'utf8'), /^# Mine\./);
      oidc.lifetime = 600;
      await sandbox.kubectl(`get --raw /version --kubeconfig ${file}`);
      await sandbox.cozy(`migrate status --kubeconfig ${file}`);
      assert.equal(oidc.uses, usesBefore + 2);
    });

    it('goes on with a warning if kubectl holds the lock of the file', async () => {
      const file = expired();
      sandbox.write('sso.yaml.lock', '');
      assert.match((await sandbox.cozy(`migrate status --kubeconfig ${file}`)).stderr, /cannot be saved/);
    });

    it('says to log in again if the issuer refuses, without quoting the token', async () => {
      const { stderr } = await sandbox.cozy(`migrate status --kubeconfig ${expired('used-up')}`, { exit: 1 });
      assert.match(stderr, /cannot be refreshed: .* 400 invalid_grant\nNext: Log in again/);
      assert.doesNotMatch(stderr, /used-up/);
    });
  });
});
