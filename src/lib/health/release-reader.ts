// Reads what the judgement of a HelmRelease needs. For a whole cluster that is three lists, and the records of the
// releases that are not settled.
import { memoize, once } from '../base/collections.ts';
import { stringAt } from '../base/json.ts';
import { ExternalArtifact, HelmRelease } from '../cozystack/kinds.ts';
import { type KubeObject, placeOf, type Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type RecordOptions, Records } from './records.ts';
import { type ReleaseStatus, releaseStatusOf } from './release-status.ts';
import { installedDigest, isSound, onChart, releaseHealthOf, remoteRevisions, settledRevision } from './release.ts';
import type { Health, Stored } from './state.ts';
import { troubleOf } from './trouble.ts';
import { FailedReads } from './unread.ts';

export interface ReleaseOptions extends RecordOptions {
  stuckAfterMs?: number;
}

export interface JudgedRelease {
  status: ReleaseStatus;
  health: Health;
}

const digestOf = (artifact: KubeObject | undefined) => stringAt(artifact, 'status', 'artifact', 'digest');

/** For one look at the cluster. A failed read makes a release `unknown`, and is noted in `failedReads`. */
export class ReleaseReader {
  readonly records: Records;

  readonly stored = memoize(
    async (status: ReleaseStatus): Promise<Stored> =>
      status.storage.type === 'remote'
        ? { storage: status.storage, revisions: remoteRevisions(status) }
        : this.records.read({ ...status.storage, type: 'helm' }, (listed) => settledRevision(status, listed)),
    ({ id }) => id,
  );

  readonly #digests = once(async () => {
    const pick = (artifact: KubeObject) => [placeOf(artifact.metadata), digestOf(artifact)] as const;
    return new Map(await this.reader.collect(ExternalArtifact, {}, pick));
  });

  readonly #digest = memoize(
    async (ref: Ref) =>
      this.options.narrow
        ? digestOf(await find(this.reader, ExternalArtifact, ref))
        : (await this.#digests()).get(placeOf(ref)),
    placeOf,
  );

  constructor(
    private readonly reader: Reader,
    private readonly options: ReleaseOptions = {},
    readonly failedReads = new FailedReads(),
  ) {
    this.records = new Records(reader, failedReads, options);
  }

  async health(status: ReleaseStatus): Promise<Health> {
    const stored = await this.stored(status);
    const health = releaseHealthOf(status, stored, { now: this.reader.now(), stuckAfterMs: this.options.stuckAfterMs });
    if (!status.source || !installedDigest(status, health)) return health;
    const digest = await this.failedReads.attempt(ExternalArtifact, this.#digest(status.source));
    if (digest.ok) return onChart(status, health, digest.value);
    return { ...health, state: 'unknown', healthy: false, error: digest.error.message };
  }
}

/** A failed read throws. A damaged record makes only its own release `unknown`. */
export async function judgeReleases(
  reader: Reader,
  statuses: readonly ReleaseStatus[],
  options: ReleaseOptions = {},
): Promise<JudgedRelease[]> {
  const releases = new ReleaseReader(reader, options);
  const judged = await Promise.all(statuses.map(async (status) => ({ status, health: await releases.health(status) })));
  const [failure] = releases.failedReads.failures.values();
  if (failure) throw failure;
  return judged;
}

/** What is wrong with each release that is not sound, by id. */
export type Troubles = ReadonlyMap<string, string>;

/** Of the HelmReleases among `objects`. */
export async function releaseTroubles(reader: Reader, objects: readonly KubeObject[]): Promise<Troubles> {
  const statuses = objects.filter(({ kind }) => kind === HelmRelease.kind).map(releaseStatusOf);
  const unsound = (await judgeReleases(reader, statuses)).filter(({ health }) => !isSound(health));
  return new Map(unsound.map(({ health }) => [health.id, `${health.state}: ${troubleOf(health) ?? ''}`]));
}
