// A LINSTOR installation for tests and the demo: its objects, and scripted answers from its client.
import { condition, deployment, object, pod } from '../support/objects.ts';

export const RELEASE = 'HelmRelease cozy-linstor/linstor';
export const SLICE = 'EndpointSlice cozy-linstor/linstor-controller-h5t2w';
export const CONTROLLER_POD = 'linstor-controller-58c9d-k7m4x';

const placeOf = (id) => id.split(' ')[1];
const current = (type) => ({ observedGeneration: 1, conditions: [condition(type, true, { observedGeneration: 1 })] });

export function endpoint(ready, name = CONTROLLER_POD) {
  return { addresses: ['10.244.1.7'], conditions: { ready }, targetRef: { kind: 'Pod', name } };
}

export function controllerPod(name, nodeName) {
  return pod(`cozy-linstor/${name}`, {
    spec: { nodeName, containers: ['plunger', 'linstor-controller'].map((name) => ({ name, image: 'piraeus' })) },
    status: { phase: 'Running', conditions: [condition('Ready', true)] },
  });
}

export function satellite(name) {
  return object('LinstorSatellite', name, { status: current('Available') });
}

/** The objects of an installation that is up. The controller runs on `host`, a Node of the stand-in kubelet. */
export function installation(nodes, host) {
  return [
    object('HelmRelease', placeOf(RELEASE), { spec: { interval: '5m' }, status: current('Ready') }),
    deployment('cozy-linstor/linstor-controller', {
      status: { observedGeneration: 1, conditions: [condition('Available', true)] },
    }),
    controllerPod(CONTROLLER_POD, host),
    object('EndpointSlice', placeOf(SLICE), {
      labels: { 'kubernetes.io/service-name': 'linstor-controller' },
      addressType: 'IPv4',
      endpoints: [endpoint(true)],
    }),
    ...nodes.map(satellite),
  ];
}

export const listed = (...items) => ({ stdout: [items] });

// As text: a JavaScript number cannot hold these masks.
const MASKS = { error: 0xc000000000000000n, warning: 0x8000000000000000n, info: 0x4000000000000000n, success: 0n };
export const replyText = (severity, message) =>
  `{"ret_code":${BigInt.asIntN(64, MASKS[severity] | 0x14c03e7n)},"message":${JSON.stringify(message)}}`;
export const replied = (severity, message) => ({ stdout: `[${replyText(severity, message)}]` });

export const nodeRow = (name, status = 'ONLINE', type = 'SATELLITE') => ({ name, type, connection_status: status });

export function poolRow(node, name = 'data', more = {}) {
  const capacity = { free_capacity: 300 * 2 ** 20, total_capacity: 400 * 2 ** 20 };
  return { node_name: node, storage_pool_name: name, provider_kind: 'ZFS', ...capacity, ...more };
}

/** `state` is DRBD's disk state; `null` makes a volume without DRBD. */
export function replicaRow(name, node, state = 'UpToDate', { flags, connections } = {}) {
  const volume =
    state === null
      ? { layer_data_list: [{ type: 'STORAGE' }] }
      : { state: { disk_state: state }, layer_data_list: [{ type: 'DRBD' }, { type: 'STORAGE' }] };
  return { name, node_name: node, flags, layer_object: { drbd: { connections } }, volumes: [volume] };
}

/**
 * Scripts the client from a state that the caller may change: `nodes`, `pools` and `replicas` are rows, and `blank` has
 * each node's blank disks. Creating a pool adds it and uses up its disk.
 */
export function scriptLinstor(kubelet, given) {
  const state = { nodes: [], pools: [], replicas: [], blank: {}, ...given };
  kubelet.answer(/ node list$/, () => listed(...state.nodes));
  kubelet.answer(/ storage-pool list$/, () => listed(...state.pools));
  kubelet.answer(/ resource list$/, () => listed(...state.replicas));
  kubelet.answer(/ physical-storage list$/, () =>
    listed(
      ...Object.entries(state.blank).map(([node, disks]) => ({
        nodes: { [node]: disks.map((device) => ({ device })) },
      })),
    ),
  );
  state.create = ({ words }) => {
    const [provider, node, device, , pool] = words.slice(words.indexOf('create-device-pool') + 1);
    state.pools.push(poolRow(node, pool, { provider_kind: provider.toUpperCase() }));
    state.blank[node] = state.blank[node]?.filter((disk) => disk !== device) ?? [];
    return replied('success', `Pool ${pool} created on ${node}`);
  };
  kubelet.answer(/ create-device-pool /, state.create);
  return state;
}

/** Resets the sandbox to a healthy installation with a blank `/dev/sdb` on each node, and gives the script's state. */
export async function install(sandbox, nodes, { objects = [], serve, ...state } = {}) {
  await sandbox.reset([sandbox.kubelet.node(nodes[0]), ...installation(nodes, nodes[0]), ...objects], { serve });
  const blank = Object.fromEntries(nodes.map((node) => [node, ['/dev/sdb']]));
  return scriptLinstor(sandbox.kubelet, { nodes: nodes.map((node) => nodeRow(node)), blank, ...state });
}
