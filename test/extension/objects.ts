// Extensions as their controllers leave them. `place` is `namespace/name`.
import { gzipSync } from 'node:zlib';
import { condition, helmRevision, object } from '../support/objects.ts';

export const PASSWORD = 'correct-horse';
export const LONG_AGO = '2020-02-02T10:00:00Z';
const OLM = 'olm.operatorframework.io';

/** `ready` is true, the reason of a Ready=False, or null for no condition. */
function readiness(ready, message) {
  if (ready === null) return [];
  return [condition('Ready', ready === true, { reason: ready === true ? 'Succeeded' : ready, message })];
}

export function release(place, { ready = true, message, of, labels, spec, status, ...rest } = {}) {
  return object('HelmRelease', place, {
    labels: { ...(of && { 'cozystack.io/package': of }), ...labels },
    spec: { values: { password: PASSWORD }, ...spec },
    status: { observedGeneration: 1, conditions: readiness(ready, message), ...status },
    ...rest,
  });
}

export function snapshot(name, version, status = 'deployed', chartVersion = `1.${version}.0`) {
  return { name, version, status, chartName: 'app', chartVersion };
}

/** Revision N has chart version 1.N.0. */
export function record(place, revision, status = 'deployed', info = {}) {
  return helmRevision(place, revision, status, {
    info: { last_deployed: LONG_AGO, description: `it is ${status}`, notes: PASSWORD, ...info },
    chart: { metadata: { name: 'app', version: `1.${revision}.0` } },
    config: { password: PASSWORD },
    manifest: PASSWORD,
  });
}

/** A release on which controller and storage agree, with its record. */
export function settled(place, options = {}) {
  const history = [snapshot(place.split('/')[1], 1)];
  return [release(place, { ...options, status: { history } }), record(place, 1)];
}

export function waiting(place, dependencies, options = {}) {
  const dependsOn = dependencies.map((one) => ({ name: one.split('/').at(-1), namespace: one.split('/').at(-2) }));
  return release(place, {
    ready: 'DependencyNotReady',
    message: 'a dependency is not ready',
    spec: { dependsOn },
    ...options,
  });
}

/** A Package and its PackageSource. Each of `releases` is a component of its own name. */
export function bundle(name, { ready = true, releases = [], dependsOn, spec = {}, source = {} } = {}) {
  const components = releases.map((place) => ({
    name: place.split('/')[1],
    install: { namespace: place.split('/')[0] },
  }));
  return [
    object('Package', name, { spec, status: { conditions: readiness(ready) } }),
    object('PackageSource', name, {
      spec: { sourceRef: source.ref, variants: [{ name: 'default', dependsOn, components }] },
      status: { conditions: readiness(source.ready ?? true) },
    }),
  ];
}

export function source(kind, place, { ready = true, message, spec = {} } = {}) {
  const artifact = ready === true ? { revision: '1' } : undefined;
  return object(kind, place, { spec, status: { conditions: readiness(ready, message), artifact } });
}

export function clusterExtension(name, version, { reason = 'Succeeded', conditions = [] } = {}) {
  return object('ClusterExtension', name, {
    spec: {},
    status: {
      conditions: [
        ...conditions,
        condition('Installed', version !== undefined),
        condition('Progressing', reason !== 'Blocked', { reason, message: `it is ${reason}`, observedGeneration: 1 }),
      ],
      install: version && { bundle: { version } },
    },
  });
}

const bundleMarks = (name, version) =>
  version && { [`${OLM}/bundle-name`]: `${name}.v${version}`, [`${OLM}/bundle-version`]: version };

/** An index Secret and its chunks, whose names sort against their order. */
export function chunkedRecord(place, revision, version, { status = 'deployed', parts = 3, salt = 'a' } = {}) {
  const [namespace, name] = place.split('/');
  const key = `sh.helm.release.v1.${name}.v${revision}`;
  const json = { info: { status }, labels: bundleMarks(name, version), manifest: PASSWORD };
  const bytes = gzipSync(JSON.stringify(json));
  const size = Math.ceil(bytes.length / parts);
  const chunk = (index) => bytes.subarray(index * size, (index + 1) * size).toString('base64');
  const names = Array.from({ length: parts - 1 }, (_, index) => `${key}-${salt}${9 - index}`);
  const labels = { owner: 'operator-controller', key };
  return [
    object('Secret', `${namespace}/${key}`, {
      labels: { ...labels, type: 'index', name, status, version: String(revision) },
      data: { chunk: chunk(0), extraChunks: btoa(JSON.stringify(names)) },
    }),
    ...names.map((chunkName, index) =>
      object('Secret', `${namespace}/${chunkName}`, {
        labels: { ...labels, type: 'chunk' },
        data: { chunk: chunk(index + 1) },
      }),
    ),
  ];
}

export function objectSet(owner, revision, version, { kind = 'ClusterObjectSet', archived, conditions = [] } = {}) {
  return object(kind, `${owner}-${revision}`, {
    labels: { [`${OLM}/owner-name`]: owner },
    annotations: bundleMarks(owner, version),
    spec: { revision, lifecycleState: archived ? 'Archived' : 'Active', phases: [PASSWORD] },
    status: { conditions },
  });
}
