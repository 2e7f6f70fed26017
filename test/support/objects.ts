// Builders for the objects that many tests and demo scenes need. `place` is `namespace/name` or `name`.
import { gzipSync } from 'node:zlib';
import { CUSTOM_KINDS } from './custom-kinds.ts';

const BUILT_IN_GROUPS = {
  'admissionregistration.k8s.io/v1': ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
  'apps/v1': ['DaemonSet', 'Deployment', 'ReplicaSet', 'StatefulSet'],
  'batch/v1': ['Job'],
  'coordination.k8s.io/v1': ['Lease'],
  'discovery.k8s.io/v1': ['EndpointSlice'],
  'policy/v1': ['PodDisruptionBudget'],
  'rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'storage.k8s.io/v1': ['StorageClass', 'VolumeAttachment'],
};

function apiVersionOf(kind) {
  const builtIn = Object.keys(BUILT_IN_GROUPS).find((apiVersion) => BUILT_IN_GROUPS[apiVersion].includes(kind));
  return builtIn ?? CUSTOM_KINDS.find((type) => type.kind === kind)?.apiVersion ?? 'v1';
}

/** Any object. `labels`, `annotations`, `finalizers` and `ownerReferences` go to its metadata. */
export function object(kind, place, { labels, annotations, finalizers, ownerReferences, ...fields } = {}) {
  const [name, namespace] = place.split('/').reverse();
  const metadata = JSON.parse(JSON.stringify({ name, namespace, labels, annotations, finalizers, ownerReferences }));
  return { apiVersion: apiVersionOf(kind), kind, metadata, ...fields };
}

export function condition(type, isTrue, more = {}) {
  return { type, status: isTrue ? 'True' : 'False', ...more };
}

export function deployment(place, { image = 'registry.example/app:1', selector, env, ...rest } = {}) {
  const name = place.split('/').at(-1);
  const matchLabels = selector ?? { app: name };
  const template = { metadata: { labels: matchLabels }, spec: { containers: [{ name, image, env }] } };
  return object('Deployment', place, { spec: { selector: { matchLabels }, template }, ...rest });
}

export function pod(place, { spec, ...rest } = {}) {
  return object('Pod', place, {
    spec: { containers: [{ name: 'main', image: 'registry.example/app:1' }], ...spec },
    ...rest,
  });
}

export function volumeClaim(place, { spec, ...rest } = {}) {
  const defaults = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } };
  return object('PersistentVolumeClaim', place, { spec: { ...defaults, ...spec }, ...rest });
}

export function node(name, { version = 'v1.33.4', ready = true, controlPlane = false, labels, ...rest } = {}) {
  return object('Node', name, {
    labels: {
      'kubernetes.io/hostname': name,
      ...(controlPlane && { 'node-role.kubernetes.io/control-plane': '' }),
      ...labels,
    },
    status: { nodeInfo: { kubeletVersion: version }, conditions: [condition('Ready', ready)] },
    ...rest,
  });
}

/** The HelmRelease of a Cozystack app of that kind. */
export function app(kind, place, values, { labels, spec, ...rest } = {}) {
  return object('HelmRelease', place, {
    labels: {
      'apps.cozystack.io/application.group': 'apps.cozystack.io',
      'apps.cozystack.io/application.kind': kind,
      ...labels,
    },
    spec: { interval: '5m', values, ...spec },
    ...rest,
  });
}

/** The labels and annotations of an object that Helm release `namespace/name` has rendered. */
export function renderedBy(place) {
  const [namespace, name] = place.split('/');
  return {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace },
  };
}

/** One revision in Helm's storage. `record` is laid over the release's JSON. */
export function helmRevision(place, revision, status, record = {}) {
  const [namespace, name] = place.split('/');
  const release = { name, namespace, version: revision, ...record, info: { status, ...record.info } };
  return object('Secret', `${namespace}/sh.helm.release.v1.${name}.v${revision}`, {
    labels: { owner: 'helm', name, status, version: String(revision) },
    type: 'helm.sh/release.v1',
    data: { release: btoa(gzipSync(JSON.stringify(release)).toString('base64')) },
  });
}

export function stamp(version, rest = {}) {
  const labels = Number(version) >= 43 ? { 'platform.cozystack.io/no-delete': 'true' } : undefined;
  return object('ConfigMap', 'cozy-system/cozystack-version', { labels, data: { version: String(version) }, ...rest });
}

/** The operator's Deployment, whose tag is the release that the cluster asks for. */
export function operator(release) {
  return deployment('cozy-system/cozystack-operator', { image: `registry.example/cozystack-operator:${release}` });
}
