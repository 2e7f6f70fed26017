// An extension's revisions, from wherever they are kept.
import { groupBy, indexBy, memoize, once, sortBy } from '../../base/collections.ts';
import { attempt, type Attempt } from '../../base/errors.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { type DescribedRevision, shown, utcTime } from '../../helm/details.ts';
import type { Snapshot } from '../../helm/flux.ts';
import { OBJECT_SET_KINDS, type ObjectSet, objectSetOf, OWNER_LABEL } from '../../helm/object-sets.ts';
import { type RecordFormat, RecordIndex, type ReleaseRef, secretOf } from '../../helm/record-index.ts';
import { type Choice, RecordStore } from '../../helm/record-store.ts';
import { installedOf, isUnsettled, newestOf, type Revision } from '../../helm/revisions.ts';
import { Secret } from '../../kube/kinds.ts';
import { idFor } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import type { OlmClaim, ReleaseClaim } from './claims.ts';
import type { Selection } from './selection.ts';
import type { Gaps } from './unread.ts';

export interface StorageOptions {
  /** `needed` trusts the controller about a settled release, `deep` checks that too, and `all` is for a history. */
  decode: 'needed' | 'deep' | 'all';
  maxRecordBytes: number;
  olmNamespace: string;
}

export interface Storage extends Partial<ReleaseRef> {
  type: 'helm' | 'remote' | 'chunked' | 'objectset';
}

/** Its revisions by rising number, or why not even their labels are known. */
export type Stored =
  | { storage: Storage; revisions: readonly DescribedRevision[]; error?: undefined }
  | { storage?: Storage; revisions?: undefined; error: string };

const installedAndAttempted: Choice = (revisions) => {
  const newest = newestOf(revisions);
  return [installedOf(revisions), newest && isUnsettled(newest) ? newest : undefined].filter((one) => !!one);
};

function fromSnapshot(snapshot: Snapshot): DescribedRevision {
  return {
    revision: snapshot.revision,
    status: snapshot.status,
    chart: shown(snapshot.chart),
    version: shown(snapshot.version),
    appVersion: shown(snapshot.appVersion),
    updated: utcTime(snapshot.lastDeployed),
    deleted: utcTime(snapshot.deleted),
  };
}

/** The Ready message is about the last attempt, so an older failure gets none. */
export function remoteRevisions({ snapshots, message }: ReleaseClaim): DescribedRevision[] {
  return snapshots.map((snapshot) => ({
    ...fromSnapshot(snapshot),
    description: snapshot.status === 'failed' && snapshot === newestOf(snapshots) ? message : undefined,
  }));
}

/** Where controller and labels agree that all is well, the controller's entry stands in for the record. */
function settledRevision({ verdict, snapshots }: ReleaseClaim, listed: readonly Revision[]): Revision | undefined {
  const [claimed, newest] = [newestOf(snapshots), newestOf(listed)];
  if (verdict !== 'done' || claimed?.status !== 'deployed' || newest?.status !== 'deployed') return undefined;
  const { revision, status, chart, version } = claimed;
  const settled: DescribedRevision = { revision, status, chart: shown(chart), version: shown(version) };
  return revision === newest.revision ? settled : undefined;
}

/** OLM names the bundle in every revision that it makes. Without that, something is installed and nobody knows what. */
function requireBundle<T extends DescribedRevision>(revisions: readonly T[], idOf: (revision: T) => string): T[] {
  const installed = installedOf(revisions);
  return revisions.map((one) =>
    one !== installed || one.error || (one.bundle && one.version)
      ? one
      : { ...one, error: `${idOf(one)} is deployed, but does not give its bundle's name and version` },
  );
}

export class StorageReader {
  /** One list for a whole cluster; else one for each namespace that turns out to matter. */
  readonly #isNarrow: boolean;
  readonly #index = memoize(
    ({ format, namespace }: { format: RecordFormat; namespace?: string }) =>
      RecordIndex.read(this.reader, format, { namespace }),
    ({ format, namespace }) => `${format} ${namespace ?? ''}`,
  );

  readonly #objectSets = once(async (): Promise<Attempt<Map<string | undefined, ObjectSet[]>>> => {
    const labels = { [OWNER_LABEL]: true } as const;
    const lists = await Promise.all(
      OBJECT_SET_KINDS.map((kind) => this.gaps.attempt(kind, this.reader.collect(kind, { labels }, objectSetOf))),
    );
    const sets = lists.flatMap((list) => (list.ok ? list.value : []));
    return lists.find((list) => !list.ok) ?? { ok: true, value: groupBy(sets, ({ owner }) => owner) };
  });

  constructor(
    private readonly reader: Reader,
    private readonly gaps: Gaps,
    private readonly options: StorageOptions,
    { kinds, namespace, name }: Selection,
  ) {
    this.#isNarrow = namespace !== undefined || name !== undefined;
    // The longest list starts beside that of the HelmReleases. Its failure counts once a release needs it.
    if (kinds.includes(HelmRelease) && name === undefined) {
      this.#index({ format: 'helm', namespace }).catch(() => undefined);
    }
  }

  read(claim: ReleaseClaim | OlmClaim): Promise<Stored> {
    return claim.kind === 'HelmRelease' ? this.#readRelease(claim) : this.#readOlm(claim);
  }

  async #readRelease(claim: ReleaseClaim): Promise<Stored> {
    const { storage } = claim;
    if (storage.type === 'remote') return { storage, revisions: remoteRevisions(claim) };
    const shortCut = (listed: readonly Revision[]) => settledRevision(claim, listed);
    return this.#readRecords({ ...storage, type: 'helm' }, this.options.decode === 'needed' ? shortCut : undefined);
  }

  /** Object sets come first: a migration to them leaves the Helm records behind. */
  async #readOlm({ name }: OlmClaim): Promise<Stored> {
    const byOwner = await this.#objectSets();
    if (!byOwner.ok) return { error: byOwner.error.message };
    const sets = byOwner.value.get(name);
    if (sets) {
      const distinct = indexBy(sets, ({ revision }) => revision).values();
      const revisions = sortBy(distinct, ({ revision }) => revision);
      return { storage: { type: 'objectset' }, revisions: requireBundle(revisions, ({ id }) => id) };
    }
    const storage = { type: 'chunked', namespace: this.options.olmNamespace, release: name } as const;
    const stored = await this.#readRecords(storage);
    if (!stored.revisions) return stored;
    const secretId = ({ revision }: Revision) => idFor(Secret, secretOf(storage, revision));
    return { storage, revisions: requireBundle(stored.revisions, secretId) };
  }

  async #readRecords(
    storage: ReleaseRef & { type: RecordFormat },
    shortCut?: (listed: readonly Revision[]) => Revision | undefined,
  ): Promise<Stored> {
    const format = storage.type;
    const namespace = this.#isNarrow || format === 'chunked' ? storage.namespace : undefined;
    const index = await this.gaps.attempt(Secret, this.#index({ format, namespace }));
    if (!index.ok) return { storage, error: index.error.message };
    const describe = async () => {
      const listed = index.value.revisionsOf(storage);
      const settled = shortCut?.(listed);
      if (settled) return [settled];
      const store = new RecordStore(this.reader, format, this.options.maxRecordBytes);
      const choice = this.options.decode === 'all' ? (all: readonly Revision[]) => all : installedAndAttempted;
      const { revisions, failedReads } = await store.describe(storage, listed, choice);
      for (const failure of failedReads) this.gaps.note(Secret.plural, failure);
      return revisions;
    };
    const revisions = await attempt(describe());
    return revisions.ok ? { storage, revisions: revisions.value } : { storage, error: revisions.error.message };
  }
}
