// Flux's source-controller and source-watcher: they fetch a release's packages, and build a chart for each component.
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parse, stringify } from 'yaml';
import { object } from '../../objects.ts';
import { idOf } from '../../store.ts';
import { conditionFor, conditionIn, requestOf, setStatus, timestamp } from '../control-loop.ts';
import { sha256 } from '../registry.ts';

const isMap = (value) => value?.constructor === Object;
const merged = (base, over) =>
  isMap(base) && isMap(over)
    ? { ...base, ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(base[key], value)])) }
    : over;

function digestOf(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name));
  return sha256(Buffer.concat(files.sort().flatMap((file) => (statSync(file).isFile() ? [readFileSync(file)] : []))));
}

export class Sources {
  /** The folder of each chart that was built, by its digest. */
  charts = new Map();
  /** For each repository, what was last tried. */
  #tried = new Map();

  constructor({ store, registry, releases, folder }) {
    Object.assign(this, { store, registry, releases, folder });
  }

  async pass() {
    for (const repository of await this.store.list('OCIRepository')) await this.#fetch(repository);
    const [repositories, artifacts] = [
      await this.store.list('OCIRepository'),
      await this.store.list('ExternalArtifact'),
    ];
    for (const generator of await this.store.list('ArtifactGenerator')) {
      const repository = repositories.find(({ metadata }) => metadata.name === generator.spec.sources[0].name);
      if (repository?.status?.artifact) await this.#generate(generator, repository.status.artifact, artifacts);
    }
  }

  /** The real pause after a failure doubles each time. Here it is endless, so that only a request ends it. */
  async #fetch(repository) {
    const { metadata, spec } = repository;
    const attempt = `${metadata.generation} ${requestOf(repository)}`;
    if (this.#tried.get(metadata.uid) === attempt) return;
    this.#tried.set(metadata.uid, attempt);
    const { digest } = spec.ref;
    const refusal = this.registry.refusalOf('cozystack-packages', digest);
    const says = (...words) => conditionFor(repository, ...words);
    const failure = ['OCIArtifactPullFailed', `failed to pull artifact from '${spec.url}': ${refusal}: refused`];
    const url = `http://flux.invalid/ocirepository/${metadata.name}/${digest}.tar.gz`;
    // After a failed pull the old artifact stays, and so does the generation.
    const status = refusal
      ? { conditions: [says('Ready', 'False', ...failure), says('FetchFailed', 'True', ...failure)] }
      : {
          observedGeneration: metadata.generation,
          artifact: { revision: digest, digest: sha256(digest), url, lastUpdateTime: timestamp() },
          conditions: [says('Ready', 'True', 'Succeeded', `stored artifact for digest '${digest}'`)],
        };
    await setStatus(this.store, repository, { ...status, lastHandledReconcileAt: requestOf(repository) });
  }

  async #generate(generator, { digest, revision, url }, existing) {
    const { metadata, spec, status } = generator;
    const observedSourcesDigest = sha256(`${spec.sources[0].alias}=[digest=${digest},revision=${revision},url=${url}]`);
    const isCurrent =
      status?.observedSourcesDigest === observedSourcesDigest &&
      status.lastHandledReconcileAt === requestOf(generator) &&
      conditionIn(generator, 'Ready').observedGeneration === metadata.generation;
    if (isCurrent) return;
    const { folder } = Object.values(this.releases).find((release) => release.digest === revision);
    const inventory = [];
    for (const { name, copy } of spec.artifacts) {
      const built = this.#build(folder, name, copy);
      const sourceRef = { apiVersion: generator.apiVersion, kind: generator.kind, name: metadata.name };
      const artifact = object('ExternalArtifact', `${metadata.namespace}/${name}`, { spec: { sourceRef } });
      if (!existing.some((each) => idOf(each) === idOf(artifact))) await this.store.create(artifact);
      await setStatus(this.store, artifact, {
        artifact: { digest: built, revision: `latest@${built}` },
        conditions: [conditionFor(artifact, 'Ready', 'True', 'Succeeded', 'Artifact is ready')],
      });
      inventory.push({ namespace: metadata.namespace, name, digest: built });
    }
    await setStatus(this.store, generator, {
      observedSourcesDigest,
      inventory,
      lastHandledReconcileAt: requestOf(generator),
      conditions: [conditionFor(generator, 'Ready', 'True', 'Succeeded')],
    });
  }

  /** Copies the chart, merges its files of values, and gives it the version that helm-controller would. */
  #build(packages, name, copy) {
    const [source, ...valuesFiles] = copy.map(({ from }) => path.join(packages, from.replace(/^@[^/]+|\*\*$/g, '')));
    const digest = sha256(`${digestOf(source)} ${valuesFiles.map((file) => path.basename(file))}`);
    if (this.charts.has(digest)) return digest;
    const chart = path.join(this.folder, `${name}-${digest.slice(7, 19)}`);
    const read = (file) => parse(readFileSync(file, 'utf8'));
    cpSync(source, chart, { recursive: true });
    writeFileSync(`${chart}/values.yaml`, stringify(valuesFiles.map(read).reduce(merged, {})));
    writeFileSync(
      `${chart}/Chart.yaml`,
      stringify({ ...read(`${chart}/Chart.yaml`), version: `0.0.0+${digest.slice(7, 19)}` }),
    );
    this.charts.set(digest, chart);
    return digest;
  }
}
