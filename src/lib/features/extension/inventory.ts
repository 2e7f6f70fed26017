// The objects of one reading. Each kind is listed at most once, and only when something asks for it.
import { groupBy, indexBy, memoize, once, sortBy } from '../../base/collections.ts';
import { type Attempt, Failure, UsageError } from '../../base/errors.ts';
import { HelmRelease, Package } from '../../cozystack/kinds.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { Kind } from '../../kube/kinds.ts';
import { idFor, type KubeObject, type Ref } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { type Claim, olmClaim, packageClaim, type PackageClaim, releaseClaim, type ReleaseClaim } from './claims.ts';
import { ClusterExtension, PackageSource, sourceKind } from './kinds.ts';
import { describeSelection, type Selection } from './selection.ts';
import { type PackageDefinition, packageDefinitionOf, type Source, sourceOf } from './sources.ts';
import { Gaps } from './unread.ts';

interface Shelf<T> {
  /** All that are in the selection's reach, by id. */
  all(): Promise<Attempt<ReadonlyMap<string, T>>>;
  /** Wherever it is. Undefined if it is absent. */
  find(ref: Ref): Promise<Attempt<T | undefined>>;
}

export interface Selected {
  /** By id. */
  claims: Claim[];
  /** The selected kinds that are not served. */
  absent: string[];
}

export class Inventory {
  readonly gaps = new Gaps();
  readonly releases: Shelf<ReleaseClaim>;
  readonly packages: Shelf<PackageClaim>;
  readonly definitions: Shelf<PackageDefinition>;
  readonly #extensions: Shelf<Claim>;
  readonly #sources = memoize((kind: string) => this.#shelf(sourceKind(kind), sourceOf));

  /** The HelmReleases that carry each Package's label. */
  readonly releasesByPackage = once(async () => {
    const all = await this.releases.all();
    return groupBy(all.ok ? all.value.values() : [], (release) => release.package);
  });

  constructor(
    private readonly reader: Reader,
    readonly selection: Selection,
  ) {
    this.releases = this.#shelf(HelmRelease, releaseClaim);
    this.packages = this.#shelf(Package, packageClaim);
    this.definitions = this.#shelf(PackageSource, packageDefinitionOf);
    this.#extensions = this.#shelf(ClusterExtension, olmClaim);
  }

  sourcesOfKind(kind: string): Shelf<Source> {
    return kind === PackageSource.kind ? this.definitions : this.#sources(kind);
  }

  /** What the selection matches, which may be nothing. A name that matches several is a usage error. */
  async select(): Promise<Selected> {
    const { kinds, name } = this.selection;
    const found = await Promise.all(kinds.map((kind) => this.#selectKind(kind)));
    const claims = sortBy(
      found.flatMap((part) => part.claims).filter((claim) => name === undefined || claim.name === name),
      ({ id }) => id,
    );
    if (name !== undefined && claims.length > 1) {
      throw new UsageError(`${claims.length} extensions are named ${name}:`, {
        details: claims.map(({ id }) => id),
        next: 'Choose one with NAMESPACE/NAME or --kind.',
      });
    }
    return { claims, absent: found.flatMap((part) => part.absent) };
  }

  /** As `select`, but a name must match, unless it may be among what could not be read. */
  async selectExisting(): Promise<Selected> {
    const selected = await this.select();
    if (this.selection.name !== undefined && !selected.claims.length && !this.gaps.failures.size) {
      throw new Failure(`there is no ${describeSelection(this.selection)}`, {
        next: 'List them all:',
        commands: [kubectl('cozy extension status')],
      });
    }
    return selected;
  }

  async #selectKind(kind: Kind): Promise<Selected> {
    const served = await this.gaps.attempt(kind, this.reader.serves(kind));
    if (!served.ok || !served.value) return { claims: [], absent: served.ok ? [kind.kind] : [] };
    const shelf = kind === HelmRelease ? this.releases : kind === Package ? this.packages : this.#extensions;
    const all = await shelf.all();
    return { claims: all.ok ? [...all.value.values()] : [], absent: [] };
  }

  #shelf<T extends { id: string }>(kind: Kind, pick: (object: KubeObject) => T): Shelf<T> {
    const { namespace } = this.selection;
    const list = async () => indexBy(await this.reader.collect(kind, { namespace }, pick), ({ id }) => id);
    const all = once(() => this.gaps.attempt(kind, list()));
    const get = async (ref: Ref) => {
      const object = await find(this.reader, kind, ref);
      return object && pick(object);
    };
    const findOne = async (ref: Ref): Promise<Attempt<T | undefined>> => {
      const isListed = namespace === undefined || (kind === HelmRelease && ref.namespace === namespace);
      if (!isListed) return this.gaps.attempt(kind, get(ref));
      const listed = await all();
      return listed.ok ? { ok: true, value: listed.value.get(idFor(kind, ref)) } : listed;
    };
    return { all, find: memoize(findOne, (ref) => idFor(kind, ref)) };
  }
}
