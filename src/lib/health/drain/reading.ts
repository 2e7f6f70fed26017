import { groupBy, indexBy, memoize, once } from '../../base/collections.ts';
import { recordAt, stringAt } from '../../base/json.ts';
import { PostgresCluster } from '../../cozystack/kinds.ts';
import { readClusterStrategy, VirtualMachineInstance } from '../../cozystack/kubevirt.ts';
import { Node, PersistentVolume, PersistentVolumeClaim, Pod, PodDisruptionBudget } from '../../kube/kinds.ts';
import { isCordoned } from '../../kube/nodes.ts';
import { type KubeObject, type Observed, placeOf, type Ref } from '../../kube/objects.ts';
import { isSelected, list, type ListOptions, type Reader } from '../../kube/reader.ts';
import { selects } from '../../kube/selector.ts';
import { isFinished, isReady } from '../status.ts';
import { essentialsOf, nodeOf } from './pods.ts';

/** It takes work, and nobody is about to reboot it. */
export function isAvailable(node: KubeObject): boolean {
  return isReady(node) && !isCordoned(node);
}

/**
 * One reading of what drains are judged by. Each read is made when first needed, and only once. For `many` nodes the
 * pods are listed once for all; for one, only those that matter to it.
 */
export class DrainReading {
  constructor(
    readonly reader: Reader,
    private readonly scope: 'one' | 'many',
  ) {}

  readonly nodes = once(() => list(this.reader, Node));
  readonly databases = once(() => list(this.reader, PostgresCluster));
  readonly clusterStrategy = once(() => readClusterStrategy(this.reader));

  readonly #allPods = once(() => this.reader.collect(Pod, {}, essentialsOf));
  readonly #podsByNode = once(async () => groupBy(await this.#allPods(), nodeOf));

  readonly pods = memoize(
    async (options: ListOptions): Promise<Observed[]> =>
      this.scope === 'one'
        ? this.reader.collect(Pod, options, essentialsOf)
        : (await this.#allPods()).filter((pod) => isSelected(pod, options)),
    (options) => JSON.stringify(options),
  );

  async podsOn(node: string): Promise<Observed[]> {
    if (this.scope === 'one') return this.pods({ fields: { 'spec.nodeName': node } });
    return (await this.#podsByNode()).get(node) ?? [];
  }

  readonly #instances = once(async () => {
    const live = await this.reader.collect(VirtualMachineInstance, {}, (one) => (isFinished(one) ? undefined : one));
    return groupBy(live, (instance) => stringAt(instance, 'status', 'nodeName'));
  });

  async instancesOn(node: string): Promise<Observed[]> {
    return (await this.#instances()).get(node) ?? [];
  }

  /** Gives the budgets that cover a pod. */
  readonly budgets = once(async () => {
    const byNamespace = groupBy(await list(this.reader, PodDisruptionBudget), ({ metadata }) => metadata.namespace);
    return (pod: KubeObject) => byNamespace.get(pod.metadata.namespace)?.filter((budget) => selects(budget, pod)) ?? [];
  });

  /** The claims that have a volume. */
  readonly claims = once(() =>
    this.reader.collect(PersistentVolumeClaim, {}, (claim) => {
      const volume = stringAt(claim, 'spec', 'volumeName');
      return volume ? { namespace: claim.metadata.namespace, name: claim.metadata.name, volume } : undefined;
    }),
  );

  readonly #claimsByPlace = once(async () => indexBy(await this.claims(), placeOf));
  readonly #volumeAffinities = once(
    async () =>
      new Map(
        await this.reader.collect(
          PersistentVolume,
          {},
          (volume) => [volume.metadata.name, recordAt(volume, 'spec', 'nodeAffinity', 'required')] as const,
        ),
      ),
  );

  /** The node affinity that a claim's volume requires, if there is such a volume and it has one. */
  async affinityOfClaim(ref: Ref): Promise<unknown> {
    const claim = (await this.#claimsByPlace()).get(placeOf(ref));
    return claim && (await this.#volumeAffinities()).get(claim.volume);
  }

  async othersThan(node: string): Promise<Observed[]> {
    return (await this.nodes()).filter(({ metadata }) => metadata.name !== node);
  }

  /** The names of the other nodes that are available. */
  async availableBesides(node: string): Promise<Set<string | undefined>> {
    return new Set((await this.othersThan(node)).filter(isAvailable).map(({ metadata }) => metadata.name));
  }
}
