// One look at the cluster: what is selected, and the state of any extension that is asked about.
import { indexBy, memoize, sortBy } from '../../base/collections.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { idFor, type Ref } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { assessPackage, assessRelease, type Extension, type PackageRelease } from './assess.ts';
import type { Claim, PackageClaim, ReleaseClaim } from './claims.ts';
import { Inventory } from './inventory.ts';
import type { Selection } from './selection.ts';
import type { PackageDefinition, Variant } from './sources.ts';
import { type StorageOptions, StorageReader } from './storage.ts';

export interface Query extends StorageOptions {
  selection: Selection;
  stuckAfterMs?: number;
}

export interface Member {
  id: string;
  ref: Ref;
  /** Undefined if the HelmRelease is missing. */
  claim: ReleaseClaim | undefined;
}

export interface Contents {
  /** Its PackageSource is known not to exist. */
  sourceAbsent: boolean;
  variant: Variant | undefined;
  /** By id. */
  members: Member[];
  error: string | undefined;
}

export function variantIn(definition: PackageDefinition | undefined, claim: PackageClaim): Variant | undefined {
  return definition?.variants.find(({ name }) => name === claim.variant);
}

export class Reading {
  readonly inventory: Inventory;
  readonly storage: StorageReader;
  /** Why extensions are unknown, those too that were only met as a part of a Package or as a dependency. */
  readonly errors: string[] = [];
  readonly assess = memoize(
    (claim: Claim) => this.#assess(claim),
    ({ id }) => id,
  );

  constructor(
    reader: Reader,
    private readonly query: Query,
  ) {
    this.inventory = new Inventory(reader, query.selection);
    this.storage = new StorageReader(reader, this.inventory.gaps, query, query.selection);
  }

  /** The releases that a Package has, and those that it should have. */
  async contentsOf(claim: PackageClaim): Promise<Contents> {
    const { definitions, releases, releasesByPackage } = this.inventory;
    const [definition, all] = await Promise.all([definitions.find({ name: claim.name }), releases.all()]);
    const variant = variantIn(definition.ok ? definition.value : undefined, claim);
    const sourceAbsent = definition.ok && !definition.value;
    if (!all.ok) return { sourceAbsent, variant, members: [], error: all.error.message };
    const expected = (variant?.components ?? []).filter(({ name }) => !claim.switchedOff.includes(name));
    const labelled = (await releasesByPackage()).get(claim.name) ?? [];
    const refs = indexBy([...expected.map(({ release }) => release), ...labelled], (ref) => idFor(HelmRelease, ref));
    const members = sortBy(refs, ([id]) => id).map(([id, ref]) => ({ id, ref, claim: all.value.get(id) }));
    return { sourceAbsent, variant, members, error: definition.ok ? undefined : definition.error.message };
  }

  async #assess(claim: Claim): Promise<Extension> {
    if (claim.kind !== 'Package') {
      const stored = await this.storage.read(claim);
      const extension = assessRelease(claim, stored, { now: Date.now(), stuckAfterMs: this.query.stuckAfterMs });
      if (extension.error !== undefined) this.errors.push(extension.error);
      return extension;
    }
    const { variant, members, error } = await this.contentsOf(claim);
    const releases = await Promise.all(members.map((member) => this.#releaseOf(member)));
    return assessPackage(claim, { defined: variant !== undefined, releases, error });
  }

  async #releaseOf({ id, claim }: Member): Promise<PackageRelease> {
    if (!claim) return { id, state: 'missing', installed: false };
    const { state, installed } = await this.assess(claim);
    return { id, state, installed };
  }
}
