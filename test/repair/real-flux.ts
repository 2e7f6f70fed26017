// The real helm-controller with nothing else of Flux: charts come from a server on loopback, and a stand-in for a node
// binds claims and completes Jobs, unless they are held.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PASSWORD } from '../extension/objects.ts';
import { freePorts } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { conditionIn, startLoop } from '../support/platform/control-loop.ts';
import { Machine } from '../support/platform/machine.ts';
import { startController } from '../support/platform/real-controllers.ts';
import { sha256 } from '../support/platform/registry.ts';
import { ROOT } from '../support/sandbox.ts';
import { idOf } from '../support/store.ts';

export const CHART = path.join(ROOT, 'test/fixtures/charts/database');
export const FLUX_KINDS = ['HelmRelease', 'ExternalArtifact', 'HelmChart', 'OCIRepository'];
const PROGRAMS = ['helm-controller', 'flux-plunger'];
const PATIENCE = 240;

export class RealFlux {
  /** Ids of the claims and Jobs that never become ready. */
  held = new Set();
  #archives = new Map();

  constructor(sandbox, folder) {
    if (!folder) throw new Error(`Set KUBECTL_COZY_CONTROLLERS to a folder that holds ${PROGRAMS.join(' and ')}.`);
    const missing = PROGRAMS.filter((name) => !existsSync(path.join(folder, name)));
    if (missing.length) throw new Error(`KUBECTL_COZY_CONTROLLERS names ${folder}, which lacks ${missing.join(', ')}`);
    Object.assign(this, { sandbox, folder });
  }

  async start() {
    const { sandbox } = this;
    const { store, plane } = sandbox;
    await sandbox.reset([], { serve: FLUX_KINDS });
    for (const version of ['1.0.0', '1.1.0']) {
      await sandbox.helm(['package', CHART, '--version', version]);
      this.#archives.set(`/${version}`, readFileSync(path.join(sandbox.home, `database-${version}.tgz`)));
    }
    this.server = http.createServer((request, response) => response.end(this.#archives.get(request.url)));
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    const list = async (kind) => (await store.list(kind)).filter((each) => !this.held.has(idOf(each)));
    const machine = new Machine({ store: { list, patch: (id, patch) => store.patch(id, patch) } });
    this.loop = startLoop(plane, () => machine.pass().finally(() => sleep(500)));
    await this.startController();
    return this;
  }

  async startController() {
    const [port] = await freePorts(1);
    startController(this.sandbox.plane, this.folder, 'helm-controller', {
      'metrics-addr': 0,
      'health-addr': `127.0.0.1:${port}`,
      'feature-gates': 'ExternalArtifact=true',
      'requeue-dependency': '3s',
      'max-retry-delay': '20s',
      concurrent: 30,
    });
  }

  killController() {
    return this.sandbox.plane.stopProgram('helm-controller');
  }

  startPlunger() {
    const options = { 'metrics-bind-address': 0, 'health-probe-bind-address': 0 };
    startController(this.sandbox.plane, this.folder, 'flux-plunger', options);
  }

  async stop() {
    for (const name of PROGRAMS) await this.sandbox.plane.stopProgram(name);
    this.server?.close().closeAllConnections();
    await this.loop?.stop();
  }

  artifact(version) {
    const digest = sha256(this.#archives.get(`/${version}`));
    const url = `http://127.0.0.1:${this.server.address().port}/${version}`;
    return { artifact: { url, digest, revision: digest, path: version, lastUpdateTime: '2026-01-01T00:00:00Z' } };
  }
}

/** One HelmRelease of the chart, and the ways to get it stuck. */
export class Tenant {
  constructor(flux, namespace, name = 'db') {
    const { sandbox } = flux;
    Object.assign(this, { flux, sandbox, store: sandbox.store, namespace, name });
    this.place = `${namespace}/${name}`;
    this.id = `HelmRelease ${this.place}`;
  }

  idOf(kind, name) {
    return `${kind} ${this.namespace}/${name}`;
  }

  add(kind, name, fields) {
    return this.store.create(object(kind, `${this.namespace}/${name}`, fields));
  }

  hold(kind, name) {
    this.flux.held.add(this.idOf(kind, name));
  }

  /** Ends every hold, and waits until that shows. */
  async letGo() {
    for (const id of [...this.flux.held].filter((each) => each.includes(` ${this.namespace}/`))) {
      this.flux.held.delete(id);
      const isReady = (found) => !found || found.status.phase === 'Bound' || found.status.succeeded;
      await this.await(id, async () => isReady(await this.store.get(id)));
    }
  }

  await(what, check) {
    return eventually(`${what} (${this.place})`, check, PATIENCE, 500).catch(async (error) => {
      throw new Error(`${error.message}: ${JSON.stringify((await this.store.get(this.id))?.status)}`);
    });
  }

  /** Until a condition of the present generation, as `status reason message`, matches. */
  until(type, pattern) {
    return this.await(`${type} to match ${pattern}`, async () => {
      const release = await this.store.get(this.id);
      const { status, reason, message, observedGeneration } = conditionIn(release, type);
      return observedGeneration === release.metadata.generation && pattern.test(`${status} ${reason} ${message}`);
    });
  }

  /** Until the pass that wrote the conditions has written the rest of the status too. */
  settled() {
    return this.await('the pass to end', async () => {
      const { metadata, status } = await this.store.get(this.id);
      return status.observedGeneration === metadata.generation;
    });
  }

  async create({ values, ...spec } = {}) {
    await this.add('ExternalArtifact', this.name, { spec: {}, status: this.flux.artifact('1.0.0') });
    const chartRef = { kind: 'ExternalArtifact', name: this.name };
    const common = { interval: '1h', timeout: '4m', chartRef, values: { password: PASSWORD, ...values } };
    await this.add('HelmRelease', this.name, { spec: { ...common, ...spec } });
  }

  async install(spec) {
    await this.create(spec);
    await this.until('Ready', /^True/);
    await this.settled();
  }

  change(spec) {
    return this.store.patch(this.id, { spec });
  }

  async request() {
    const value = new Date().toISOString();
    await this.store.patch(this.id, { metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': value } } });
    await this.await('the echo', async () => (await this.store.get(this.id)).status.lastHandledReconcileAt === value);
  }

  helm(args, options) {
    return this.sandbox.helm([...args, '--namespace', this.namespace], options);
  }

  /** Kills helm once it has made that object. */
  async killHelm(args, kind, name) {
    const env = { KUBECONFIG: this.sandbox.plane.kubeconfig };
    const running = this.sandbox.run('helm', [...args, '--namespace', this.namespace], { env });
    try {
      await this.await(`${kind} ${name}`, () => this.store.get(this.idOf(kind, name)));
    } finally {
      running.child.kill('SIGKILL');
      await running;
    }
  }

  /** Has the API server deny each update here for which `expression` is false. It gives the way to end that. */
  async deny(resource, expression, isDenied) {
    const { plane } = this.sandbox;
    const api = '/apis/admissionregistration.k8s.io/v1';
    const metadata = { name: this.namespace };
    const rule = { apiGroups: ['helm.toolkit.fluxcd.io'], apiVersions: ['*'], operations: ['UPDATE'] };
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': this.namespace } };
    const matchConstraints = { namespaceSelector, resourceRules: [{ ...rule, resources: [resource] }] };
    await plane.request('POST', `${api}/validatingadmissionpolicies`, {
      metadata,
      spec: { matchConstraints, validations: [{ expression }] },
    });
    await plane.request('POST', `${api}/validatingadmissionpolicybindings`, {
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    });
    const url = `/apis/helm.toolkit.fluxcd.io/v2/namespaces/${this.namespace}/${resource.replace(/^[^/]+/, `$&/${this.name}`)}`;
    const denies = () =>
      plane.request('PATCH', `${url}?dryRun=All`, isDenied).then(
        () => false,
        ({ status }) => status === 422,
      );
    await this.await('the policy to hold', denies);
    return async () => {
      await plane.request('DELETE', `${api}/validatingadmissionpolicybindings/${metadata.name}`);
      await this.await('the policy to go', async () => !(await denies()));
    };
  }

  /** A kubeconfig for this very cluster, which Flux takes for another. */
  async remote() {
    const { plane } = this.sandbox;
    const cluster = { 'certificate-authority': undefined, 'certificate-authority-data': btoa(plane.tls.cert) };
    const value = readFileSync(plane.writeKubeconfig(this.namespace, { port: plane.port, cluster }), 'utf8');
    await this.add('Secret', 'kubeconfig', { stringData: { value } });
    return { kubeConfig: { secretRef: { name: 'kubeconfig' } } };
  }
}
