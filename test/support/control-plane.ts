// A real etcd and kube-apiserver on loopback, with their files in a temporary folder.
import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { json, text } from 'node:stream/consumers';
import { eventually } from './eventually.ts';
import { findPrograms } from './programs.ts';

const asFlags = (options) => Object.entries(options).map(([name, value]) => `--${name}=${value}`);

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export class ControlPlane {
  token = randomUUID();
  folder = mkdtempSync(path.join(os.tmpdir(), 'kubectl-cozy-'));
  caFile = path.join(this.folder, 'apiserver.crt');
  #children = new Map();
  #agent;

  static async start() {
    const plane = new ControlPlane();
    process.on('exit', () => plane.stop());
    plane.programs = await findPrograms();
    [plane.port, plane.etcdPort, plane.peerPort] = await freePorts(3);
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(plane.file('accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(plane.file('tokens.csv'), `${plane.token},admin,admin,system:masters\n`);
    plane.#startEtcd();
    await plane.startApiServer();
    plane.kubeconfig = plane.writeKubeconfig('direct', { port: plane.port });
    return plane;
  }

  file(name) {
    return path.join(this.folder, name);
  }

  /** The server's own key pair, which it makes at its first start. */
  get tls() {
    return { cert: readFileSync(this.caFile), key: readFileSync(this.file('apiserver.key')) };
  }

  /** Writes a kubeconfig whose context is `sandbox`, and returns its path. */
  writeKubeconfig(name, { port, user = { token: this.token }, cluster = {} }) {
    const server = { server: `https://127.0.0.1:${port}`, 'certificate-authority': this.caFile, ...cluster };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'sandbox',
      clusters: [{ name: 'sandbox', cluster: server }],
      users: [{ name: 'admin', user }],
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'admin' } }],
    };
    writeFileSync(this.file(`${name}.kubeconfig`), JSON.stringify(config), { mode: 0o600 });
    return this.file(`${name}.kubeconfig`);
  }

  /** Starts one of the real programs; `stopProgram` or the end of this process ends it. */
  startProgram(name, options, { file = this.programs[name], env } = {}) {
    const log = openSync(this.file(`${name}.log`), 'a');
    // In a group of its own, so that Ctrl-C in the demo's shell does not reach it.
    this.#children.set(
      name,
      spawn(file, asFlags(options), { env, stdio: ['ignore', log, log], detached: true }).on('error', () => {}),
    );
  }

  async stopProgram(name) {
    const child = this.#children.get(name);
    this.#children.delete(name);
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  #startEtcd() {
    const [client, peer] = [this.etcdPort, this.peerPort].map((port) => `http://127.0.0.1:${port}`);
    this.startProgram('etcd', {
      'data-dir': this.file('etcd'),
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
      'max-txn-ops': 100_000,
    });
  }

  async startApiServer() {
    this.startProgram('kube-apiserver', {
      'etcd-servers': `http://127.0.0.1:${this.etcdPort}`,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': this.port,
      'cert-dir': this.folder,
      'endpoint-reconciler-type': 'none',
      'token-auth-file': this.file('tokens.csv'),
      'authorization-mode': 'RBAC',
      'service-account-issuer': 'https://sandbox.invalid',
      'service-account-key-file': this.file('accounts.key'),
      'service-account-signing-key-file': this.file('accounts.key'),
      'service-cluster-ip-range': '10.96.0.0/16',
      'disable-admission-plugins': 'ServiceAccount',
      'allow-privileged': true,
      // Only the stand-in kubelet gives a Node this type of address, so a test's made-up IPs are never dialled.
      'kubelet-preferred-address-types': 'ExternalDNS',
    });
    const isUp = async () =>
      (await this.request('GET', '/readyz')) && this.request('GET', '/api/v1/namespaces/default/services/kubernetes');
    await eventually('kube-apiserver', isUp, 120).catch((error) => {
      throw new Error(`${error.message}:\n${readFileSync(this.file('kube-apiserver.log'), 'utf8').slice(-2000)}`);
    });
  }

  /** A request as the administrator. Anything but success throws an error with its `status`. */
  async request(method, url, body, headers = {}) {
    this.#agent ??= new https.Agent({ ca: this.tls.cert, keepAlive: true, maxSockets: 16 });
    const payload = body === undefined ? '' : JSON.stringify(body);
    const request = https.request(`https://127.0.0.1:${this.port}${url}`, {
      method,
      agent: this.#agent,
      headers: {
        authorization: `Bearer ${this.token}`,
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
        'content-length': Buffer.byteLength(payload),
        ...headers,
      },
    });
    const [response] = await once(request.end(payload), 'response');
    if (response.statusCode >= 300) {
      const message = `${method} ${url}: ${response.statusCode} ${await text(response)}`;
      throw Object.assign(new Error(message), { status: response.statusCode });
    }
    return response.headers['content-type']?.includes('json') ? json(response) : text(response);
  }

  /** A call of etcd's JSON gateway, such as `range` or `txn`. */
  async etcd(call, body) {
    const response = await fetch(`http://127.0.0.1:${this.etcdPort}/v3/kv/${call}`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`etcd ${call}: ${await response.text()}`);
    return response.json();
  }

  stop() {
    for (const child of this.#children.values()) child.kill('SIGKILL');
    this.#children.clear();
    this.#agent?.destroy();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
