// What lies below a release, as its controllers leave it. `place` is `namespace/name`.
import { condition, helmRevision, object, pod, volumeClaim } from '../support/objects.ts';
import { LONG_AGO, PASSWORD, release, settled } from './objects.ts';

export const lineage = (kind, name) => ({
  'apps.cozystack.io/application.kind': kind,
  'apps.cozystack.io/application.name': name,
});

/** The labels that Flux puts on what this release applies. */
export function appliedBy(place) {
  const [namespace, name] = place.split('/');
  return { 'helm.toolkit.fluxcd.io/namespace': namespace, 'helm.toolkit.fluxcd.io/name': name };
}

export const controlledBy = ({ apiVersion, kind, metadata: { name } }) => [
  { apiVersion, kind, name, controller: true },
];

/** A healthy app. Its HelmRelease is named `<kind>-<name>`. */
export function readyApp(kind, place, { labels, ...rest } = {}) {
  const [namespace, name] = place.split('/');
  return settled(`${namespace}/${kind.toLowerCase()}-${name}`, {
    labels: { ...lineage(kind, name), ...labels },
    ...rest,
  });
}

/** Only what a manifest needs to name an object, and a password that must never be printed. */
function manifestOf(objects) {
  const document = ({ apiVersion, kind, metadata: { name } }) =>
    `---\n# Source: app/all.yaml\napiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\ndata:\n  password: ${PASSWORD}\n`;
  return objects.map(document).join('');
}

/** A release of one revision, which rendered these objects and hooks. */
export function rendering(place, status, { objects = [], hooks = [], ...options } = {}) {
  const record = helmRevision(place, 1, status, {
    chart: { metadata: { name: 'app', version: '1.1.0' } },
    info: { description: 'context deadline exceeded' },
    manifest: manifestOf(objects),
    hooks: hooks.map((hook) => ({ events: ['post-install'], manifest: manifestOf([hook]) })),
  });
  return [release(place, { ready: status === 'deployed' || 'InstallFailed', ...options }), record];
}

/** `container` is laid over the status of its one container. */
export function podOn(
  node,
  place,
  { ready = false, phase = 'Running', claims = [], container, since = LONG_AGO, ...rest } = {},
) {
  const main = {
    name: 'main',
    image: 'registry.example/app:1',
    env: [{ name: 'PASSWORD', value: PASSWORD }],
    resources: { limits: { memory: '256Mi' } },
  };
  const scheduled = condition('PodScheduled', !!node, { message: node ? undefined : '0/3 nodes are available' });
  return pod(place, {
    spec: {
      nodeName: node,
      containers: [main],
      volumes: claims.map((claimName, index) => ({ name: `v${index}`, persistentVolumeClaim: { claimName } })),
    },
    status: {
      phase,
      conditions: [scheduled, condition('Ready', ready, { lastTransitionTime: since })],
      containerStatuses: container && [
        { name: 'main', image: main.image, imageID: '', ready, restartCount: 7, ...container },
      ],
    },
    ...rest,
  });
}

export const waitingFor = (reason) => ({ state: { waiting: { reason } } });

/** A Deployment, ReplicaSet, StatefulSet or DaemonSet that wants one pod. */
export function workload(kind, place, { ready = false, conditions, ...rest } = {}) {
  const matchLabels = { app: place.split('/')[1] };
  const template = { metadata: { labels: matchLabels }, spec: pod(place).spec };
  const counts =
    kind === 'DaemonSet' ? { desiredNumberScheduled: 1, numberReady: +ready } : { replicas: 1, readyReplicas: +ready };
  return object(kind, place, {
    spec: { selector: { matchLabels }, template },
    status: { ...counts, conditions },
    ...rest,
  });
}

export function job(place, { failed = false, ...rest } = {}) {
  const conditions = ['FailureTarget', 'Failed'].map((type) =>
    condition(type, true, { reason: 'BackoffLimitExceeded' }),
  );
  return object('Job', place, {
    spec: { template: { spec: { ...pod(place).spec, restartPolicy: 'Never' } } },
    status: failed ? { failed: 1, startTime: LONG_AGO, conditions } : undefined,
    ...rest,
  });
}

/** A bound claim and its volume `pv-<name>`, which only `nodes` can reach if they are given. */
export function disk(place, { nodes, mode = 'ReadWriteOnce', ...rest } = {}) {
  const name = `pv-${place.split('/')[1]}`;
  const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: nodes }];
  return [
    volumeClaim(place, { spec: { volumeName: name, accessModes: [mode] }, status: { phase: 'Bound' }, ...rest }),
    object('PersistentVolume', name, {
      spec: {
        capacity: { storage: '10Gi' },
        accessModes: [mode],
        csi: { driver: 'example.com', volumeHandle: name },
        nodeAffinity: nodes && { required: { nodeSelectorTerms: [{ matchExpressions }] } },
      },
    }),
  ];
}

export function attachment(claim, nodeName, status = { attached: true }) {
  const spec = { attacher: 'example.com', nodeName, source: { persistentVolumeName: `pv-${claim}` } };
  return object('VolumeAttachment', `${claim}-on-${nodeName}`, { spec, status });
}

export function warning({ kind, metadata: { namespace, name } }, message, uid) {
  return object('Event', `${namespace}/${name}.1`, {
    type: 'Warning',
    message,
    involvedObject: { kind, namespace, name, uid },
  });
}

/** A webhook `<name>.example.com` that selects nothing, so that the API server never calls it. */
export function webhook(name, { endpoint, caBundle } = {}) {
  const configuration = object('ValidatingWebhookConfiguration', name, {
    webhooks: [
      {
        name: `${name}.example.com`,
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: 'cozy-hooks', name }, caBundle },
      },
    ],
  });
  const slice = object('EndpointSlice', `cozy-hooks/${name}`, {
    labels: { 'kubernetes.io/service-name': name },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.7'], conditions: { ready: endpoint } }],
  });
  const service = object('Service', `cozy-hooks/${name}`, { spec: { clusterIP: 'None' } });
  return endpoint === undefined ? [configuration] : [configuration, service, slice];
}

export const refusedBy = (name, error = 'connection refused') =>
  `Internal error occurred: failed calling webhook "${name}.example.com": failed to call webhook: ${error}`;

/** In the order given, since an owner must exist before what it owns. */
export async function createInTurn(store, objects) {
  for (const one of objects) await store.create(one);
}

/** Deletes a namespace, and writes what its controller would then say. */
export async function hangNamespace(store, name, conditions) {
  await store.delete(`Namespace ${name}`);
  const status = {
    conditions: Object.entries(conditions).map(([type, message]) => condition(type, true, { message })),
  };
  await store.patch(`Namespace ${name}`, { status });
}
