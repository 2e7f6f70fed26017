import { once } from '../../base/collections.ts';
import { Failure } from '../../base/errors.ts';
import { HelmRelease, Package } from '../../cozystack/kinds.ts';
import { APP_KIND, PLATFORM_NAMESPACE, PLATFORM_PACKAGE } from '../../cozystack/platform.ts';
import { RELEASES, type ReleaseTable } from '../../cozystack/releases.ts';
import { readRequestedRelease } from '../../cozystack/requested-release.ts';
import { readStamp, type Stamp } from '../../cozystack/stamp.ts';
import type { ReadableCluster } from '../../kube/cluster.ts';
import { Pod } from '../../kube/kinds.ts';
import { type KubeObject, labelOf } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import type { Baseline } from '../baseline/objects.ts';
import type { Check } from '../check.ts';
import { SharedReader } from '../shared-reader.ts';
import { UpgradePath, versionTag } from './upgrade-path.ts';

export type PlatformCheck = Check<PlatformContext>;

export interface Given {
  to?: string;
  from?: string;
  baseline?: Baseline;
  /** The built-in one unless given. */
  table?: ReleaseTable;
}

/** What the platform's checks share. Each read is made once, when the first of them asks. */
export class PlatformContext {
  readonly reader: Reader;
  readonly table: ReleaseTable;

  constructor(
    readonly cluster: ReadableCluster,
    readonly given: Given,
  ) {
    this.reader = new SharedReader(cluster.reader);
    this.table = given.table ?? RELEASES;
  }

  /** Those of `kube-system` and `cozy-*`. Tenants' pods are dropped page by page. */
  readonly systemPods = once(() =>
    this.reader.collect(Pod, {}, (pod) =>
      /^(kube-system$|cozy-)/.test(pod.metadata.namespace ?? '') ? pod : undefined,
    ),
  );

  /** The tag in the cluster, which need not be a version. */
  requested(): Promise<string | null> {
    return readRequestedRelease(this.reader, PLATFORM_NAMESPACE);
  }

  /** Undefined if it cannot be told. */
  async installed(): Promise<string | undefined> {
    return this.given.from ?? versionTag((await this.requested()) ?? '');
  }

  /** Undefined without `--to`. Throws if its start cannot be told: that must not switch the release rules off. */
  async path(): Promise<UpgradePath | undefined> {
    if (this.given.to === undefined) return undefined;
    const from = await this.installed();
    if (from) return new UpgradePath(from, this.given.to);
    const tag = await this.requested();
    const cause = tag === null ? `no Deployment in ${PLATFORM_NAMESPACE} names one` : `its tag "${tag}" is no version`;
    throw new Failure(`cannot tell which release is installed: ${cause}`, { next: 'Name it with --from.' });
  }

  stamp(): Promise<Stamp> {
    return readStamp(this.reader, PLATFORM_NAMESPACE);
  }

  platformPackage(): Promise<KubeObject | undefined> {
    return find(this.reader, Package, PLATFORM_PACKAGE);
  }

  /** The HelmReleases of the apps of these kinds. */
  apps(...kinds: readonly string[]): Promise<KubeObject[]> {
    return this.reader.collect(HelmRelease, {}, (release) =>
      kinds.includes(labelOf(release, APP_KIND) ?? '') ? release : undefined,
    );
  }
}
