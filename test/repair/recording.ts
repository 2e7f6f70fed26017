// What the real controller wrote in each stuck state, trimmed to what the plugin reads: one line for each state.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { decodeHelmSecret } from '../../src/lib/helm/record.ts';
import { helmRevision, object, volumeClaim } from '../support/objects.ts';
import { ROOT } from '../support/sandbox.ts';

const FILE = path.join(ROOT, 'test/fixtures/stuck-releases.jsonl');
const UNREAD = /igest$|^(firstDeployed|first_deployed|inventory|helmChart|apiVersion|observedGeneration)$/;

function recordOf(secret) {
  const { name, version, info, chart, manifest, hooks } = decodeHelmSecret(secret);
  const metadata = { name: chart.metadata.name, version: chart.metadata.version };
  const brief = hooks?.map((hook) => ({ events: hook.events, manifest: hook.manifest }));
  return { name, version, info, chart: { metadata }, manifest, hooks: brief };
}

export async function capture({ store, namespace, id }) {
  const { metadata, spec, status } = await store.get(id);
  const secrets = await store.list('Secret', namespace);
  const marks = async (kind) =>
    (await store.list(kind, namespace)).map(({ metadata: { name, labels, annotations } }) => ({
      name,
      labels,
      annotations,
    }));
  const captured = {
    namespace,
    annotations: metadata.annotations,
    deleting: metadata.deletionTimestamp && true,
    seen: status.observedGeneration === metadata.generation,
    spec,
    status,
    records: secrets.filter(({ type }) => type === 'helm.sh/release.v1').map(recordOf),
    claims: (await marks('PersistentVolumeClaim')).map(({ name }) => name),
    secrets: secrets.filter(({ type }) => type === 'Opaque').map((secret) => secret.metadata.name),
    configMaps: await marks('ConfigMap'),
    runningJobs: await marks('Job'),
  };
  return JSON.stringify(captured, (key, value) => (UNREAD.test(key) ? undefined : value));
}

const read = () => readFileSync(FILE, 'utf8').split('\n').filter(Boolean);

/** States that were not run keep their lines. */
export function saveCaptures(lines) {
  const all = new Map([...read(), ...lines].map((line) => [JSON.parse(line).namespace, line]));
  writeFileSync(FILE, `${[...all.values()].sort().join('\n')}\n`);
}

function objectsOf({ namespace, annotations, seen, spec, status, records, claims, secrets, configMaps, runningJobs }) {
  const place = (name) => `${namespace}/${name}`;
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'registry.example/db' }] } };
  const finalizers = ['finalizers.fluxcd.io'];
  return [
    object('HelmRelease', place('db'), {
      annotations,
      finalizers,
      spec,
      status: { ...status, observedGeneration: +seen },
    }),
    ...records.map((record) => helmRevision(place(record.name), record.version, record.info.status, record)),
    ...claims.map((name) => volumeClaim(place(name), { status: { phase: 'Bound' } })),
    ...secrets.map((name) => object('Secret', place(name))),
    ...configMaps.map(({ name, ...marks }) => object('ConfigMap', place(name), marks)),
    ...runningJobs.map(({ name, ...marks }) =>
      object('Job', place(name), { ...marks, labels: fluxLabels(marks), spec: { template } }),
    ),
  ];
}

const fluxLabels = ({ labels = {} }) =>
  Object.fromEntries(Object.entries(labels).filter(([key]) => key.includes('fluxcd')));

/** A cluster with these states, or with all, each in the namespace of its name. */
export async function restore(sandbox, ...names) {
  const captures = read()
    .map((line) => JSON.parse(line))
    .filter(({ namespace }) => !names.length || names.includes(namespace));
  await sandbox.reset(captures.flatMap(objectsOf));
  for (const { namespace } of captures.filter(({ deleting }) => deleting))
    await sandbox.store.delete(`HelmRelease ${namespace}/db`);
}
