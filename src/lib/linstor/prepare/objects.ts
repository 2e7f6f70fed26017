import { type JsonObject, recordAt, stringAt, stringifyJson } from '../../base/json.ts';
import type { ReadableCluster } from '../../kube/cluster.ts';
import { defineKind, type Kind, StorageClass } from '../../kube/kinds.ts';
import { effectivePatch, fieldChanges, patchBetween } from '../../kube/merge-patch.ts';
import { annotationOf, type KubeObject, type Labels } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { create } from '../../operation/change.ts';
import { type Decision, joinDecisions } from '../../operation/plan.ts';
import { until } from '../../operation/until.ts';
import { finding } from '../../report/finding.ts';
import type { Reporter } from '../../report/reporter.ts';
import { isDenied } from '../controller.ts';

const show = (value: unknown) => (value === undefined ? 'unset' : stringifyJson(value));

function differences(existing: KubeObject, wanted: KubeObject): string[] {
  const { annotations } = wanted.metadata;
  const parameters = recordAt(wanted, 'parameters');
  const fields = {
    ...wanted,
    apiVersion: undefined,
    metadata: { annotations },
    // A parameter more changes the volumes as much as a parameter less.
    parameters: parameters && patchBetween(existing.parameters, parameters),
  };
  return fieldChanges(existing, effectivePatch(existing, fields) ?? {}).map(
    ({ path, before, after }) => `${path.at(-1) ?? ''} is ${show(before)}, not ${show(after)}`,
  );
}

/**
 * Creates what is missing. What exists is never changed, since volumes and addresses in use depend on it.
 * @warning differs What exists is not what would have been made.
 */
export function ensure(wanted: KubeObject, existing: KubeObject | undefined, reason: string): Decision {
  if (!existing) return { changes: create(wanted, reason) };
  const found = differences(existing, wanted);
  return { warnings: found.length ? [finding('differs', existing, `is left as it is: ${found.join('; ')}`)] : [] };
}

// The two StorageClasses that Cozystack's apps expect.

const PROVISIONER = 'linstor.csi.linbit.com';
const DRBD = `property.${PROVISIONER}/DrbdOptions`;
const POOL = `${PROVISIONER}/storagePool`;
const IS_DEFAULT = 'storageclass.kubernetes.io/is-default-class';
// The API server still honours this one.
const IS_DEFAULT_BETA = 'storageclass.beta.kubernetes.io/is-default-class';

export interface ClassSettings {
  pool: string;
  replicas: number;
}

function storageClass(name: string, volumeBindingMode: string, parameters: Labels, annotations?: Labels): KubeObject {
  const { apiVersion, kind } = StorageClass;
  const fields = { provisioner: PROVISIONER, allowVolumeExpansion: true, volumeBindingMode, parameters };
  return { apiVersion, kind, metadata: { name, annotations }, ...fields };
}

function local(pool: string, isDefault: boolean): KubeObject {
  const parameters = {
    [POOL]: pool,
    [`${PROVISIONER}/layerList`]: 'storage',
    [`${PROVISIONER}/allowRemoteVolumeAccess`]: 'false',
  };
  return storageClass('local', 'WaitForFirstConsumer', parameters, isDefault ? { [IS_DEFAULT]: 'true' } : undefined);
}

function replicated({ pool, replicas }: ClassSettings): KubeObject {
  return storageClass('replicated', 'Immediate', {
    [POOL]: pool,
    [`${PROVISIONER}/layerList`]: 'drbd storage',
    [`${PROVISIONER}/allowRemoteVolumeAccess`]: 'true',
    [`${PROVISIONER}/autoPlace`]: String(replicas),
    // LINSTOR ignores the older auto-quorum, and volumes would give I/O errors.
    [`${DRBD}/Resource/on-no-quorum`]: 'suspend-io',
    [`${DRBD}/Resource/on-no-data-accessible`]: 'suspend-io',
    [`${DRBD}/Resource/on-suspended-primary-outdated`]: 'force-secondary',
    [`${DRBD}/Net/rr-conflict`]: 'retry-connect',
  });
}

/** Why volumes of this class would not be on the pool, if they would not. */
function conflictOf(existing: KubeObject, pool: string): string | undefined {
  const provisioner = stringAt(existing, 'provisioner');
  if (provisioner !== PROVISIONER) return `its provisioner is ${provisioner ?? 'unset'}, not ${PROVISIONER}`;
  // The driver also takes its parameters without the prefix.
  const actual = stringAt(existing, 'parameters', POOL) ?? stringAt(existing, 'parameters', 'storagePool');
  return actual === pool ? undefined : `its storagePool is ${actual ?? 'unset'}, not ${pool}`;
}

/** @blocker class-conflict `local` or `replicated` exists with another provisioner or pool. */
export function decideClasses(all: readonly KubeObject[], settings: ClassSettings): Required<Decision> {
  const anotherIsDefault = all.some(
    (other) =>
      other.metadata.name !== 'local' &&
      [IS_DEFAULT, IS_DEFAULT_BETA].some((key) => annotationOf(other, key) === 'true'),
  );
  function decide(wanted: KubeObject, reason: string): Decision {
    const existing = all.find(({ metadata }) => metadata.name === wanted.metadata.name);
    const conflict = existing && conflictOf(existing, settings.pool);
    return conflict ? { blockers: [finding('class-conflict', wanted, conflict)] } : ensure(wanted, existing, reason);
  }
  return joinDecisions([
    decide(local(settings.pool, !anotherIsDefault), "one copy, on the pod's node"),
    decide(replicated(settings), 'replicated with DRBD'),
  ]);
}

const IPAddressPool = defineKind('metallb.io/v1beta1', 'IPAddressPool');
const L2Advertisement = defineKind('metallb.io/v1beta1', 'L2Advertisement');
const PLACE = { namespace: 'cozy-metallb', name: 'cozystack' };

/** A kind that is not served yet has no objects, so both are planned then. */
export async function decideMetalLb(reader: Reader, addresses: readonly string[]): Promise<Required<Decision>> {
  async function decide(type: Kind, spec: JsonObject, reason: string): Promise<Decision> {
    const wanted = { apiVersion: type.apiVersion, kind: type.kind, metadata: PLACE, spec };
    return ensure(wanted, await find(reader, type, PLACE), reason);
  }
  return joinDecisions(
    await Promise.all([
      decide(IPAddressPool, { addresses, autoAssign: true, avoidBuggyIPs: false }, 'addresses for load balancers'),
      decide(L2Advertisement, { ipAddressPools: [PLACE.name] }, 'announces them'),
    ]),
  );
}

export function waitForMetalLb(cluster: ReadableCluster, timeoutMs: number, reporter: Reporter): Promise<void> {
  const kinds = [IPAddressPool, L2Advertisement];
  const pending = async ({ reader }: ReadableCluster) =>
    (await Promise.all(kinds.map((kind) => reader.serves(kind)))).every(Boolean)
      ? []
      : [finding('not-served', null, 'IPAddressPool and L2Advertisement (metallb.io) are not both served')];
  const remedy = {
    next: 'The pools and StorageClasses are in place. Run the command again when MetalLB is installed.',
  };
  return until(cluster, reporter, 'MetalLB', pending, { timeoutMs, kinds, isTerminal: isDenied, remedy });
}
