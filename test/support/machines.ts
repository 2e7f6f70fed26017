// Nodes that run pods: Kubernetes' own scheduler and controllers, and a stand-in for the kubelets that starts and ends
// pods at once. No container is run.
import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from './eventually.ts';
import { condition, node, object, volumeClaim } from './objects.ts';
import { idOf } from './store.ts';

const PROGRAMS = {
  'kube-controller-manager': { controllers: 'statefulset-controller,disruption-controller' },
  'kube-scheduler': {},
};
const DOWN = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
const CAPACITY = { cpu: '64', memory: '256Gi', pods: '110' };

const BOOT_MS = 500;
// It returns once the node is down.
const REBOOT = `#!/bin/sh
request="$(dirname "$0")/reboot-$1"
touch "$request"
while [ -e "$request" ]; do sleep 0.05; done
echo "$1 is going down for a reboot"
`;

const conditionOf = ({ status }, type) => status?.conditions?.find((one) => one.type === type);
const isReady = (one) => conditionOf(one, 'Ready')?.status === 'True';
const isAtRest = (pod) =>
  !pod.metadata.deletionTimestamp && (isReady(pod) || conditionOf(pod, 'PodScheduled')?.status === 'False');

function hasCounted({ status }, pods) {
  return (
    status.observedGeneration &&
    !status.disruptedPods &&
    status.expectedPods === pods.length &&
    status.currentHealthy === pods.filter(isReady).length &&
    status.disruptionsAllowed === Math.max(status.currentHealthy - status.desiredHealthy, 0)
  );
}

/** A Node with room for pods. */
export function machine(name, { address, ...traits } = {}) {
  const { status, ...rest } = node(name, traits);
  const addresses = address && [{ type: 'InternalIP', address }];
  const nodeInfo = { ...status.nodeInfo, bootID: randomUUID() };
  return { ...rest, status: { ...status, nodeInfo, addresses, capacity: CAPACITY, allocatable: CAPACITY } };
}

function localVolume(namespace, claim, host) {
  const name = `pvc-${namespace}-${claim}`;
  const onHost = { key: 'kubernetes.io/hostname', operator: 'In', values: [host] };
  return [
    object('PersistentVolume', name, {
      spec: {
        capacity: { storage: '10Gi' },
        accessModes: ['ReadWriteOnce'],
        local: { path: '/data' },
        claimRef: { namespace, name: claim },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onHost] }] } },
      },
      status: { phase: 'Bound' },
    }),
    volumeClaim(`${namespace}/${claim}`, {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
      spec: { volumeName: name },
      status: { phase: 'Bound' },
    }),
  ];
}

/** A StatefulSet whose pods have the label `app`. With `disksOn` there is one for each node named, tied to it by a local volume. */
export function statefulSet(place, { app, disksOn = [], replicas = disksOn.length, spec } = {}) {
  const [namespace, name] = place.split('/');
  const labels = { app: app ?? name, set: name };
  const containers = [{ name: 'main', image: 'registry.example/app:1' }];
  const { spec: claimSpec } = volumeClaim('data');
  return [
    ...disksOn.flatMap((host, index) => localVolume(namespace, `data-${name}-${index}`, host)),
    object('StatefulSet', place, {
      spec: {
        replicas,
        podManagementPolicy: 'Parallel',
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers, ...spec } },
        volumeClaimTemplates: disksOn.length ? [{ metadata: { name: 'data' }, spec: claimSpec }] : [],
      },
    }),
  ];
}

/** A budget for the pods whose label `app` is its name, unless `app` is given. */
export function budget(place, { app = place.split('/')[1], ...limit }) {
  return object('PodDisruptionBudget', place, { spec: { selector: { matchLabels: { app } }, ...limit } });
}

export class Machines {
  /** The names of the nodes that have been rebooted, in order. */
  boots = [];
  /** The most nodes that were cordoned or down at one time. */
  mostOut = 0;
  #bootsAt = new Map();
  #stopped = false;
  #running;

  constructor({ plane, store, home }) {
    this.home = home;
    this.plane = plane;
    this.store = store;
  }

  /**
   * Call it after `sandbox.reset`, and `stop` before the next. It returns once every pod runs that can.
   * `./reboot NODE`, in the working folder, then reboots a node.
   */
  static async start(sandbox) {
    const machines = new Machines(sandbox);
    const { plane, store } = sandbox;
    chmodSync(sandbox.write('reboot', REBOOT), 0o755);
    // Admission gives each new Node the taint, and the controller that would take it off does not run.
    await Promise.all((await store.list('Node')).map((one) => store.patch(idOf(one), { spec: { taints: null } })));
    const common = {
      kubeconfig: plane.kubeconfig,
      'bind-address': '127.0.0.1',
      'secure-port': 0,
      'leader-elect': false,
    };
    for (const [name, options] of Object.entries(PROGRAMS)) {
      plane.startProgram(name, { ...common, 'kube-api-qps': 500, 'kube-api-burst': 500, ...options });
    }
    machines.#running = machines.#playKubelets();
    await machines.settled().catch(async (error) => {
      await machines.stop();
      throw error;
    });
    return machines;
  }

  async stop() {
    this.#stopped = true;
    await Promise.all([this.#running, ...Object.keys(PROGRAMS).map((name) => this.plane.stopProgram(name))]);
  }

  /** Waits until the controllers and the scheduler have nothing more to do. */
  settled() {
    return eventually('the controllers to settle', async () => {
      const [pods, sets, budgets] = await Promise.all(
        ['Pod', 'StatefulSet', 'PodDisruptionBudget'].map((kind) => this.store.list(kind)),
      );
      const of = ({ metadata, spec }) =>
        pods.filter(
          (pod) =>
            pod.metadata.namespace === metadata.namespace &&
            Object.entries(spec.selector.matchLabels).every(([key, value]) => pod.metadata.labels?.[key] === value),
        );
      if (!pods.every(isAtRest) || sets.some((set) => of(set).length !== set.spec.replicas)) return false;
      const stale = budgets.filter((one) => !hasCounted(one, of(one)));
      // When a pod changes, the controller wakes only one of the budgets that select it.
      const isShared = (one) => budgets.some((other) => other !== one && of(other).includes(of(one)[0]));
      const wake = (one) => this.store.patch(idOf(one), { metadata: { annotations: { woken: randomUUID() } } });
      await Promise.all(stale.filter(isShared).map(wake));
      return !stale.length;
    });
  }

  async #playKubelets() {
    for (; !this.#stopped; await sleep(50)) {
      const [nodes, pods] = await Promise.all([this.store.list('Node'), this.store.list('Pod')]);
      const up = new Set(nodes.filter(isReady).map(({ metadata }) => metadata.name));
      this.mostOut = Math.max(this.mostOut, nodes.filter((one) => one.spec.unschedulable || !isReady(one)).length);
      await Promise.all(nodes.map(({ metadata }) => this.#power(metadata.name)));
      const unnoticed = await this.#unnoticedEvictions(pods);
      const tended = pods.filter((pod) => pod.spec.nodeName && !unnoticed.includes(pod));
      await Promise.all(tended.map((pod) => this.#tend(pod, up.has(pod.spec.nodeName))));
    }
  }

  /** A budget knows evicted pods by name. If one is replaced before its controller sees it go, it counts for two minutes. */
  async #unnoticedEvictions(pods) {
    const going = pods.filter(({ metadata }) => metadata.deletionTimestamp);
    const budgets = going.length ? await this.store.list('PodDisruptionBudget') : [];
    return going.filter(({ metadata: { namespace, name } }) =>
      budgets.some(({ metadata, status }) => metadata.namespace === namespace && status.disruptedPods?.[name]),
    );
  }

  async #power(name) {
    const request = path.join(this.home, `reboot-${name}`);
    if (existsSync(request)) {
      this.boots.push(name);
      await this.store.patch(`Node ${name}`, {
        spec: { taints: [DOWN] },
        status: { conditions: [condition('Ready', false)] },
      });
      this.#bootsAt.set(name, Date.now() + BOOT_MS);
      rmSync(request);
    } else if (Date.now() >= this.#bootsAt.get(name)) {
      this.#bootsAt.delete(name);
      const status = { nodeInfo: { bootID: randomUUID() }, conditions: [condition('Ready', true)] };
      await this.store.patch(`Node ${name}`, { spec: { taints: null }, status });
    }
  }

  async #tend(pod, nodeIsUp) {
    const { namespace, name, uid, deletionTimestamp } = pod.metadata;
    const url = `/api/v1/namespaces/${namespace}/pods/${name}`;
    try {
      if (deletionTimestamp && nodeIsUp) {
        await this.plane.request('DELETE', url, { gracePeriodSeconds: 0, preconditions: { uid } });
      } else if (isReady(pod) !== nodeIsUp) {
        const status = { phase: 'Running', conditions: [condition('Ready', nodeIsUp)] };
        await this.plane.request('PATCH', `${url}/status`, {
          metadata: { resourceVersion: pod.metadata.resourceVersion },
          status,
        });
      }
    } catch (error) {
      // It has changed or gone since it was listed. The next round sees how.
      if (error.status !== 404 && error.status !== 409) throw error;
    }
  }
}
