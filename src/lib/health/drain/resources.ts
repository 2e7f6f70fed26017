// A pod's requests and limits, as the scheduler and the quota admission add them up.
import { memoize } from '../../base/collections.ts';
import { listAt, recordAt, stringAt } from '../../base/json.ts';
import { decimalString, parseQuantity, readableQuantity, wholeQuantity } from '../../base/quantity.ts';
import type { KubeObject } from '../../kube/objects.ts';

/** Whole numbers, by the resource's name: millicores for CPU, and otherwise bytes or pieces. */
export type ResourceList = Map<string, number>;

const isCpu = (resource: string) => /^(requests\.|limits\.)?cpu$/.test(resource);

const parsed = memoize((text: string) => {
  const quantity = parseQuantity(text);
  if (!quantity) return { units: 0, millis: 0 };
  const scale = 10n ** BigInt(quantity.scale);
  const roundedUp = (amount: bigint) => Number((amount + scale - 1n) / scale);
  return { units: roundedUp(quantity.units), millis: roundedUp(quantity.units * 1000n) };
});

export function resourcesAt(root: unknown, ...path: readonly string[]): ResourceList {
  const list: ResourceList = new Map();
  for (const [resource, text] of Object.entries(recordAt(root, ...path) ?? {}))
    list.set(resource, parsed(String(text))[isCpu(resource) ? 'millis' : 'units']);
  return list;
}

export function addTo(sum: ResourceList, more: ResourceList): ResourceList {
  for (const [resource, amount] of more) sum.set(resource, (sum.get(resource) ?? 0) + amount);
  return sum;
}

/** Init containers run one by one, beside the sidecars that have started before them. The pod itself counts as one of `pods`. */
export function resourcesOf(pod: KubeObject, side: 'requests' | 'limits'): ResourceList {
  const total: ResourceList = new Map();
  const peaks: ResourceList[] = [];
  for (const container of listAt(pod, 'spec', 'initContainers')) {
    const own = resourcesAt(container, 'resources', side);
    if (stringAt(container, 'restartPolicy') === 'Always') addTo(total, own);
    else peaks.push(addTo(own, total));
  }
  for (const container of listAt(pod, 'spec', 'containers')) addTo(total, resourcesAt(container, 'resources', side));
  for (const peak of peaks)
    for (const [resource, amount] of peak) total.set(resource, Math.max(total.get(resource) ?? 0, amount));
  for (const [resource, amount] of resourcesAt(pod, 'spec', 'resources', side)) total.set(resource, amount);
  for (const [resource, amount] of resourcesAt(pod, 'spec', 'overhead'))
    if (side === 'requests' || total.has(resource)) total.set(resource, (total.get(resource) ?? 0) + amount);
  return total.set('pods', 1);
}

/** For JSON: cores for CPU, and otherwise bytes or pieces. */
export function amountsOf(list: ResourceList): Record<string, number> {
  return Object.fromEntries(
    [...list].map(([resource, amount]) => [resource, isCpu(resource) ? amount / 1000 : amount]),
  );
}

/** Of an item of `amountsOf`: `1.5`, `104Gi`. */
function formatAmount(resource: string, amount: number): string {
  if (isCpu(resource)) return String(amount);
  const quantity = wholeQuantity(BigInt(Math.round(amount)));
  return /memory|storage|hugepages/.test(resource) ? readableQuantity(quantity) : decimalString(quantity);
}

/** `1.5 cpu and 104Gi memory`. */
export function formatAmounts(amounts: Readonly<Record<string, number>>): string {
  return Object.entries(amounts)
    .map(([resource, amount]) => `${formatAmount(resource, amount)} ${resource}`)
    .join(' and ');
}
