// Follows what each unhealthy extension is waiting for.
import { once } from '../../base/collections.ts';
import type { Attempt } from '../../base/errors.ts';
import { HelmRelease, Package } from '../../cozystack/kinds.ts';
import { PLATFORM_PACKAGE } from '../../cozystack/platform.ts';
import { idFor, type Ref } from '../../kube/objects.ts';
import type { Extension } from './assess.ts';
import type { Claim, Identity, PackageClaim, ReleaseClaim } from './claims.ts';
import { PackageSource } from './kinds.ts';
import { type Reading, variantIn } from './reading.ts';
import type { Cause, Vertex } from './roots.ts';
import type { Link } from './sources.ts';

/** An extension, which has yet to be looked into, or the end of a path. */
type Target = Claim | Vertex;

function identityOf({ kind }: { kind: string }, { namespace, name }: Ref): Identity {
  return { id: idFor({ kind }, { namespace, name }), kind, namespace, name };
}

function end(type: { kind: string }, ref: Ref, cause: Cause, message?: string): Vertex {
  return { ...identityOf(type, ref), cause, message, edges: [] };
}

export class Walk {
  readonly #switchedOffReleases = once(async () => {
    const { selection, packages, definitions } = this.reading.inventory;
    const all = selection.namespace === undefined ? await packages.all() : undefined;
    const ids = new Set<string>();
    for (const claim of all?.ok ? all.value.values() : []) {
      if (!claim.switchedOff.length) continue;
      const definition = await definitions.find({ name: claim.name });
      for (const { name, release } of (definition.ok && variantIn(definition.value, claim)?.components) || []) {
        if (claim.switchedOff.includes(name)) ids.add(idFor(HelmRelease, release));
      }
    }
    return ids;
  });

  constructor(private readonly reading: Reading) {}

  /** Everything that `starts` lead to, by id. */
  async from(starts: readonly Claim[]): Promise<Map<string, Vertex>> {
    const graph = new Map<string, Vertex>();
    const seen = new Set<string>();
    const visit = async (target: Target): Promise<void> => {
      if (seen.has(target.id)) return;
      seen.add(target.id);
      const { vertex, next } = 'edges' in target ? { vertex: target, next: [] } : await this.#lookInto(target);
      graph.set(vertex.id, vertex);
      await Promise.all(next.map(visit));
    };
    await Promise.all(starts.map(visit));
    return graph;
  }

  async #lookInto(claim: Claim): Promise<{ vertex: Vertex; next: Target[] }> {
    const extension = await this.reading.assess(claim);
    const targets = await this.#targetsOf(claim, extension);
    if (!targets.ok) return { vertex: end(claim, claim, 'unknown', targets.error.message), next: [] };
    const { state, error, progressing, message } = extension;
    const vertex = {
      ...end(claim, claim, state, error ?? progressing?.error ?? message),
      extension,
      edges: targets.value.map(({ id }) => id),
    };
    return { vertex, next: targets.value };
  }

  async #targetsOf(claim: Claim, extension: Extension): Promise<Attempt<Target[]>> {
    if (claim.kind === 'Package') return { ok: true, value: await this.#targetsOfPackage(claim, extension) };
    if (claim.kind !== 'HelmRelease' || extension.state !== 'blocked') return { ok: true, value: [] };
    if (claim.reason !== 'DependencyNotReady') return this.#lastBrokenLink(claim);
    return { ok: true, value: await this.#unready(HelmRelease, claim.dependsOn) };
  }

  async #targetsOfPackage(claim: PackageClaim, { state, releases = [] }: Extension): Promise<Target[]> {
    const { sourceAbsent, variant, members } = await this.reading.contentsOf(claim);
    const targets: Target[] = sourceAbsent ? [end(PackageSource, claim, 'missing')] : [];
    if (state === 'blocked') {
      const needed = (variant?.dependsOn ?? []).filter((name) => !claim.ignoredDependencies.includes(name));
      const refs = needed.map((name) => ({ name }));
      targets.push(...(await this.#unready(Package, refs)));
    }
    if (state === 'degraded' || releases.some((release) => release.state === 'unknown')) {
      for (const member of members) {
        if (!member.claim) targets.push(await this.#absent(HelmRelease, member.ref));
        else if (!(await this.reading.assess(member.claim)).healthy) targets.push(member.claim);
      }
    }
    return targets;
  }

  /** The dependencies that the controller itself would wait for. */
  async #unready(type: { kind: string }, refs: readonly Ref[]): Promise<Target[]> {
    const { releases, packages } = this.reading.inventory;
    const targets = refs.map(async (ref): Promise<Target[]> => {
      const found = await (type === Package ? packages : releases).find(ref);
      if (!found.ok) return [end(type, ref, 'unknown', found.error.message)];
      if (!found.value) return [await this.#absent(type, ref)];
      return found.value.verdict === 'done' && !found.value.behind ? [] : [found.value];
    });
    return (await Promise.all(targets)).flat();
  }

  async #absent(type: { kind: string }, ref: Ref): Promise<Vertex> {
    const platform = type === Package ? await this.reading.inventory.packages.find(PLATFORM_PACKAGE) : undefined;
    const disabled = platform
      ? platform.ok && platform.value?.disabledPackages.includes(ref.name)
      : (await this.#switchedOffReleases()).has(idFor(type, ref));
    return end(type, ref, disabled ? 'disabled' : 'missing');
  }

  async #lastBrokenLink(release: ReleaseClaim): Promise<Attempt<Target[]>> {
    const broken: Vertex[] = [];
    const definition = release.package ? { kind: PackageSource.kind, name: release.package } : undefined;
    let link: Link | undefined = release.source;
    while (link) {
      const id = idFor(link, link);
      if (broken.some((earlier) => earlier.id === id)) break;
      const found = await this.reading.inventory.sourcesOfKind(link.kind).find(link);
      if (!found.ok) return found;
      const fault = found.value ? found.value.fault : 'missing';
      if (!fault) break;
      broken.push(end(link, link, fault, found.value?.message));
      link = link.kind === 'ExternalArtifact' ? definition : found.value?.upstream;
    }
    return { ok: true, value: broken.slice(-1) };
  }
}
