// Builders of metered objects. Each belongs to an app, which is also the name of the monitor that selects it.
import { object, pod, volumeClaim } from '../support/objects.ts';

export const MONITOR = 'workloads.cozystack.io/monitor';
export const SIZE = 's3-storage-bytes';
export const PHYSICAL = 's3-physical-storage-bytes';
export const STORAGE = 'replicated.storageclass.storage.k8s.io/requests.storage';
export const ADDRESSES = 'public.ipaddresspool.metallb.io/requests.ipaddresses';

const ofApp = (app) => ({ 'app.kubernetes.io/instance': app });

export function referenceTo({ apiVersion, kind, metadata: { name, uid } }) {
  return { apiVersion, kind, name, uid, controller: false, blockOwnerDeletion: true };
}

/** The builders for one namespace. */
export function tenant(namespace) {
  const at = (name) => `${namespace}/${name}`;
  return {
    monitor: (name, app = name) => object('WorkloadMonitor', at(name), { spec: { selector: ofApp(app) } }),
    pod: (name, app) => pod(at(name), { labels: ofApp(app) }),
    volume: (name, app) => volumeClaim(at(name), { labels: ofApp(app) }),
    service: (name, app, type = 'LoadBalancer') =>
      object('Service', at(name), { labels: ofApp(app), spec: { type, ports: [{ port: 443 }] } }),
    claim: (name, app = name) => object('BucketClaim', at(name), { labels: ofApp(app) }),
    workload: (name, monitor, resources = {}, owners = []) =>
      object('Workload', at(name), {
        labels: monitor && { [MONITOR]: monitor },
        ownerReferences: owners.length ? owners.map(referenceTo) : undefined,
        status: { kind: 'app', type: 'main', operational: true, resources },
      }),
  };
}
