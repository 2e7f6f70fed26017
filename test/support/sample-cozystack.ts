// A small Cozystack with work for the migrations, shared by the tests and the demo.
import { app, deployment, helmRevision, object, renderedBy, volumeClaim } from './objects.ts';

export const platformRelease = (spec = {}) =>
  object('HelmRelease', 'cozy-system/cozystack-platform', { spec: { interval: '5m', ...spec } });

/** The four objects that a cluster's release renders for one pool. */
export function workerPool(namespace, cluster, pool) {
  const owner = `kubernetes-${cluster}`;
  const rendered = { ...renderedBy(`${namespace}/${owner}`), spec: { clusterName: owner } };
  const place = `${namespace}/${owner}-${pool}`;
  return [
    object('KubevirtMachineTemplate', `${place}-7c41d9`, rendered),
    ...['WorkloadMonitor', 'MachineHealthCheck', 'MachineDeployment'].map((kind) => object(kind, place, rendered)),
  ];
}

export function fluxAddon(place, rest = {}) {
  const chartRef = { kind: 'ExternalArtifact', name: 'cozystack-kubernetes-application-kubevirt-kubernetes-fluxcd' };
  return object('HelmRelease', place, { finalizers: ['finalizers.fluxcd.io'], spec: { chartRef }, ...rest });
}

export const linstorAdmission = (selectorName = 'linstor-scheduler') =>
  deployment('cozy-linstor/linstor-scheduler-admission', { selector: { 'app.kubernetes.io/name': selectorName } });

/** A running VM, whose instance alone has the volumes `plugged`. */
export function hotpluggedVm(place, plugged, rest = {}) {
  const specWith = (names) => ({
    domain: { devices: { disks: ['system', ...names].map((name) => ({ name, disk: { bus: 'scsi' } })) } },
    volumes: [
      { name: 'system', dataVolume: { name: 'system' } },
      ...names.map((name) => ({ name, dataVolume: { name, hotpluggable: true } })),
    ],
  });
  const owner = { apiVersion: 'kubevirt.io/v1', kind: 'VirtualMachine', name: place.split('/')[1], controller: true };
  return [
    object('VirtualMachine', place, { spec: { template: { spec: specWith([]) } }, ...rest }),
    object('VirtualMachineInstance', place, {
      ownerReferences: [owner],
      spec: specWith(plugged),
      status: { phase: 'Running' },
    }),
  ];
}

/** What v1.6 installs so that tenants can have an HTTPCache. */
export function httpCacheApplication() {
  const platform = renderedBy('cozy-system/cozystack-platform');
  const sourceRef = { kind: 'OCIRepository', namespace: 'cozy-system', name: 'cozystack-packages' };
  return [
    object('PackageSource', 'cozystack.http-cache-application', { ...platform, spec: { sourceRef } }),
    object('Package', 'cozystack.http-cache-application', platform),
    object('HelmRelease', 'cozy-system/http-cache-rd'),
    object('ApplicationDefinition', 'http-cache'),
    helmRevision('cozy-system/http-cache-rd', 1, 'deployed'),
  ];
}

export function packagesSource(ref = { digest: `sha256:${'16'.repeat(32)}` }, rest = {}) {
  const spec = { url: 'oci://registry.example/cozystack-packages', interval: '5m', ref };
  return object('OCIRepository', 'cozy-system/cozystack-packages', { spec, ...rest });
}

/** Work for the slots from 57 to 60. */
export function lateV17Work() {
  return [
    app('SeaweedFS', 'tenant-root/seaweedfs', { host: 's3.example.org' }),
    ...httpCacheApplication(),
    ...hotpluggedVm('tenant-shop/kubernetes-prod-md0-x7k2p', ['pvc-5d1e']),
    app('FoundationDB', 'tenant-shop/foundationdb-ledger', { cluster: { version: '7.4.3' } }),
  ];
}

/** A v1.6 cluster: work for the slots from 54 to 60. */
export function sinceV16() {
  const nodeGroups = {
    md0: { minReplicas: 2, maxReplicas: 10, instanceType: 'u1.medium', roles: ['ingress-nginx'] },
    gpu: { minReplicas: 1, maxReplicas: 4, instanceType: 'gn1.xlarge' },
  };
  return [
    platformRelease(),
    object('RedisFailover', 'tenant-shop/redis-cart', { spec: { redis: { replicas: 2 } } }),
    fluxAddon('tenant-shop/kubernetes-prod-fluxcd'),
    app('Kubernetes', 'tenant-shop/kubernetes-prod', { version: 'v1.33', nodeGroups }),
    ...Object.keys(nodeGroups).flatMap((pool) => workerPool('tenant-shop', 'prod', pool)),
    ...lateV17Work(),
  ];
}

/** Work for the slots from 45 to 56. `gpu` is laid over the tenant cluster's one declared node group. */
export function sinceV15(gpu = {}) {
  const nodeGroups = { gpu: { minReplicas: 1, maxReplicas: 4, instanceType: 'gn1.xlarge', ...gpu } };
  const monitoring = { managedMetadata: { labels: { 'apps.cozystack.io/application.name': 'monitoring' } } };
  return [
    platformRelease(),
    app('Kubernetes', 'tenant-shop/kubernetes-prod', { version: 'v1.30', nodeGroups }),
    ...workerPool('tenant-shop', 'prod', 'gpu'),
    object('KubeadmConfigTemplate', 'tenant-shop/kubernetes-prod-gpu', renderedBy('tenant-shop/kubernetes-prod')),
    fluxAddon('tenant-shop/kubernetes-prod-fluxcd'),
    object('RedisFailover', 'tenant-shop/redis-cart', { spec: { redis: { replicas: 2 } } }),
    object('ClickHouseKeeperInstallation', 'tenant-shop/clickhouse-events-keeper'),
    volumeClaim('tenant-shop/default-chk-clickhouse-events-keeper-main-0-0-0'),
    object('VMCluster', 'tenant-root/longterm', { spec: monitoring }),
    volumeClaim('tenant-root/vmstorage-db-vmstorage-longterm-0'),
    object('Cluster', 'tenant-root/seaweedfs-db', renderedBy('tenant-root/archive-system')),
    linstorAdmission(),
  ];
}

/** Work for the slots from 34 to 56. Serve `Sidebar` beside it, for 40 to have a CRD to delete. */
export function sinceV10() {
  return [
    ...sinceV15({ ephemeralStorage: '80Gi' }),
    app('RabbitMQ', 'tenant-shop/rabbitmq-orders', { resourcesPreset: 'small' }),
    app('VMInstance', 'tenant-shop/vm-instance-till', { subnets: [{ name: 'office' }] }),
    object('VLogs', 'tenant-root/generic', renderedBy('tenant-root/monitoring-system')),
    object('DataVolume', 'cozy-public/vm-image-talos', { spec: { source: { upload: {} } } }),
    deployment('cozy-fluxcd/flux-tenants'),
  ];
}
