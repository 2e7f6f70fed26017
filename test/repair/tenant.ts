import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { PASSWORD } from '../extension/objects.ts';
import { eventually } from '../support/eventually.ts';
import { object } from '../support/objects.ts';
import { conditionIn } from '../support/platform/control-loop.ts';

const PATIENCE = 240;
/** A long wait can meet a connection just as the server closes it. */
export const RETRIES = { KUBECTL_COZY_RETRIES: '4' };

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

  /** The real run. */
  repair(flags = []) {
    const command = ['extension', 'repair', this.place, '--yes', '--timeout', '4m', '-v', '-o', 'json', ...flags];
    return this.sandbox.cozy(command, { exit: 'any', env: RETRIES });
  }

  /** Repairs it. However that ends, its claim must be the same afterwards, and nothing of a record may show. */
  async assertEnds(result, flags) {
    const claim = async () => {
      const { metadata } = await this.store.get(this.idOf('PersistentVolumeClaim', 'data'));
      return metadata.deletionTimestamp ? 'being deleted' : metadata.uid;
    };
    const before = await claim();
    const { json, exit, output } = await this.repair(flags);
    assert.deepEqual(
      [json.result, exit],
      [result, result === 'repaired' ? 0 : 1],
      output.replace(/^.*\bGET .*\n/gm, ''),
    );
    assert.doesNotMatch(output, new RegExp(`${PASSWORD}|H4sI|SDRzSU`));
    assert.equal(await claim(), before);
    return json;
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
