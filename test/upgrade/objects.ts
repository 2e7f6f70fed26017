// Plans and nodes for the upgrade tests and the demo.
import { condition, node, object } from '../support/objects.ts';

export const OLD = 'v1.33.4';
export const NEW = 'v1.34.1';
export const K3S = '+k3s1';
export const VERSION = 'node.kube-upgrade.heathcliff.eu/kubernetesVersion';
export const STATUS = 'node.kube-upgrade.heathcliff.eu/status';
export const FINALIZER = 'kube-upgrade.heathcliff.eu/finalizer';
export const UPGRADED = { fleetlockUrl: 'https://fleetlock.example' };
export const SUC_ACCOUNT = object('ServiceAccount', 'system-upgrade/system-upgrade');

export const pool = (name, ...dependsOn) => ({ labels: { pool: name }, ...(dependsOn.length && { dependsOn }) });
const GROUPS = { control: pool('control'), apps: pool('apps', 'control') };

/** A plan for kube-upgrade, unless `upgraded` is set to undefined. */
export function plan(spec = {}, more = {}) {
  const defaults = { kubernetesVersion: NEW, upgraded: UPGRADED, groups: GROUPS };
  return JSON.parse(JSON.stringify(object('KubeUpgradePlan', 'night', { spec: { ...defaults, ...spec }, ...more })));
}

export const sucPlan = (spec) => plan({ kubernetesVersion: NEW + K3S, upgraded: undefined, ...spec });

/** The nodes of the pool `control` are the control plane. `daemon` is the status that the daemon has reported. */
export function member(name, poolName, { daemon, towards = NEW, labels, ...rest } = {}) {
  return node(name, {
    version: OLD,
    controlPlane: poolName === 'control',
    labels: { pool: poolName, ...labels },
    annotations: daemon && { [VERSION]: towards, [STATUS]: daemon },
    ...rest,
  });
}

export const finished = { version: NEW, daemon: 'completed' };

export function controllerLease(renewTime = '2999-01-01T00:00:00.000000Z') {
  const spec = { holderIdentity: 'controller-0', leaseDurationSeconds: 15, renewTime };
  return object('Lease', 'kube-upgrade/upgrade-controller', { spec });
}

/** SUC's Plan for a group of `sucPlan()`, at work on the nodes in `applying`. */
export function planAtWork(group, applying, { spec, ...status } = {}) {
  return object('Plan', `system-upgrade/night-${group}`, {
    labels: { 'kubectl-cozy/plan': 'night', 'kubectl-cozy/group': group },
    spec: {
      version: NEW + K3S,
      concurrency: 1,
      serviceAccountName: 'system-upgrade',
      nodeSelector: { matchLabels: { pool: group } },
      upgrade: { image: 'rancher/k3s-upgrade' },
      ...spec,
    },
    status: { latestVersion: `${NEW}-k3s1`, latestHash: 'new', applying, ...status },
  });
}

/** Merge patches: what a node shows while kube-upgrade's daemon works on it. */
export const daemon = {
  reboots: { metadata: { annotations: { [STATUS]: 'rebasing' } }, status: { conditions: [condition('Ready', false)] } },
  fails: { metadata: { annotations: { [STATUS]: 'error' } } },
  completes: (kubeletVersion = NEW) => ({
    metadata: { annotations: { [STATUS]: 'completed' } },
    status: { nodeInfo: { kubeletVersion }, conditions: [condition('Ready', true)] },
  }),
};
