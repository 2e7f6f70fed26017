// A small Cozystack with work for the migrations, shared by the tests and the demo.
import { app, deployment, object, renderedBy, volumeClaim } from './objects.ts';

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
