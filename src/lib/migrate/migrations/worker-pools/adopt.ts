// Hands a pool over to a HelmRelease of its own.
import { copyingHidden } from '../../../base/hidden.ts';
import { type JsonObject, valueAt } from '../../../base/json.ts';
import { HelmRelease } from '../../../cozystack/kinds.ts';
import { APP_GROUP, APP_KIND, APP_NAME, PLATFORM_NAMESPACE, valuesOf } from '../../../cozystack/platform.ts';
import { HELM_MANAGED, KEEP, ownerOf, RELEASE_NAME, RELEASE_NAMESPACE } from '../../../helm/ownership.ts';
import type { KubeObject, Observed } from '../../../kube/objects.ts';
import { create, update } from '../../../operation/change.ts';
import { type Decision, joinDecisions, type Plan, planOf } from '../../../operation/plan.ts';
import { finding } from '../../../report/finding.ts';
import { POOL_CHART } from '../clusters.ts';
import { pin, PLATFORM_VALUES, skippable, TENANT_SHARD } from '../common.ts';
import { hasChild, objectsOf, type Pool, poolsOf } from './pools.ts';
import { readWorkers, type Workers } from './read.ts';

const HELM_ACTION = { timeout: '15m', disableWait: true, strategy: { name: 'RetryOnFailure', retryInterval: '30s' } };
const FROM_POOL = [
  'minReplicas',
  'maxReplicas',
  'instanceType',
  'diskSize',
  'roles',
  'resources',
  'gpus',
  'kubelet',
  'logSerialConsole',
  'podCpuLimit',
  'podCpuRequest',
];

/** Nothing is defaulted: several of these feed the template's hash, and so decide what the workers are. */
function childValues(cluster: string, pool: JsonObject, parent: JsonObject): JsonObject {
  const healthCheck = (key: string) => valueAt(parent, 'nodeHealthCheck', key);
  const values = {
    cluster,
    ...Object.fromEntries(FROM_POOL.map((key) => [key, pool[key]])),
    storageClass: (pool.storageClass === '' ? undefined : pool.storageClass) ?? parent.storageClass,
    maxUnhealthy: pool.maxUnhealthy ?? healthCheck('maxUnhealthy'),
    nodeStartupTimeout: pool.nodeStartupTimeout ?? healthCheck('nodeStartupTimeout'),
    readyUnknownTimeout: healthCheck('readyUnknownTimeout'),
    readyFalseTimeout: healthCheck('readyFalseTimeout'),
    version: parent.version,
    talos: parent.talos,
    maxNodeProvisionTime: parent.maxNodeProvisionTime,
  };
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value != null));
}

function childOf({ parent, cluster, key, childName }: Pool, settings: JsonObject): KubeObject {
  return {
    apiVersion: HelmRelease.apiVersion,
    kind: HelmRelease.kind,
    metadata: {
      namespace: parent.metadata.namespace,
      name: childName,
      labels: {
        ...TENANT_SHARD,
        [APP_KIND]: 'KubernetesNodes',
        [APP_GROUP]: 'apps.cozystack.io',
        [APP_NAME]: `${cluster}-${key}`,
      },
    },
    spec: {
      values: copyingHidden(() => childValues(cluster, settings, valuesOf(parent))),
      interval: '5m',
      maxHistory: 5,
      chartRef: { kind: 'ExternalArtifact', name: POOL_CHART, namespace: PLATFORM_NAMESPACE },
      install: HELM_ACTION,
      upgrade: HELM_ACTION,
      valuesFrom: [PLATFORM_VALUES],
    },
  };
}

export const PIN_REASON = "keep the cluster's release from deleting it";

export function decideObject(object: Observed, { parent, childName }: Pool, skipBlocked: boolean): Decision {
  const owner = ownerOf(object) ?? parent.metadata.name;
  if (owner === childName) return {};
  if (owner === parent.metadata.name) {
    // In one write: a rerun passes over what the child owns, so a part left out would stay missing.
    const annotations = { ...KEEP, [RELEASE_NAME]: childName, [RELEASE_NAMESPACE]: parent.metadata.namespace };
    return {
      changes: update(
        object,
        { metadata: { annotations, labels: HELM_MANAGED } },
        "pin it and hand it to the pool's release",
      ),
    };
  }
  return {
    changes: skipBlocked ? pin(object, PIN_REASON) : [],
    ...skippable(skipBlocked, object, {
      reason: 'foreign-owner',
      cause: `it belongs to Helm release "${owner}", so ${childName} cannot install over it`,
      remedy: `correct its annotation ${RELEASE_NAME}`,
      otherwise: 'it is only pinned',
    }),
  };
}

export function whyOnlyPinned({ key, obstacle }: Pool): string | undefined {
  return obstacle && `pool "${key}" is only pinned, and its workers run on under no release: ${obstacle}`;
}

function decidePool(pool: Pool, workers: Workers, skipBlocked: boolean): Decision {
  const { parent, key, settings } = pool;
  const objects = objectsOf(pool, workers);
  if (!settings) {
    const message = whyOnlyPinned(pool);
    return {
      changes: objects.flatMap((object) => pin(object, PIN_REASON)),
      warnings: message ? [finding('not-adoptable', parent, message)] : [],
    };
  }
  const decisions = objects.map((object) => decideObject(object, pool, skipBlocked));
  // The child comes last: Flux may install it at once, and Helm rejects objects that it does not own.
  const child = hasChild(pool, workers) ? [] : create(childOf(pool, settings), `the release of pool ${key}`);
  return joinDecisions([...decisions, { changes: child }]);
}

export function planPool(pool: Pool, workers: Workers, skipBlocked: boolean): Plan {
  const { key } = pool;
  const { namespace, name } = pool.parent.metadata;
  return planOf(decidePool(pool, workers, skipBlocked), async (reader) => {
    const current = await readWorkers(reader, namespace);
    const parent = current.parents.find(({ metadata }) => metadata.name === name);
    const same = parent && poolsOf(parent, current).find((other) => other.key === key);
    return same ? decidePool(same, current, skipBlocked) : {};
  });
}
