// The cluster of the snapshot that ships in docs/, and of the demo's scene about snapshots.
import { APP_KIND } from '../../src/lib/cozystack/platform.ts';
import { platformPackage, READY } from '../checks/support.ts';
import { STORAGE, tenant } from '../workloads/objects.ts';
import { app, helmRevision, node, object, operator, stamp } from './objects.ts';
import { sinceV16 } from './sample-cozystack.ts';
import { idOf } from './store.ts';

/** A release that Flux has installed, with Helm's record of it. */
function installed(release) {
  const { namespace, name } = release.metadata;
  const history = [{ name, namespace, version: 1, status: 'deployed', chartName: name, chartVersion: '1.6.2' }];
  const record = { chart: { metadata: { name, version: '1.6.2' } }, info: { description: 'Install complete' } };
  return [{ ...release, status: { ...READY, history } }, helmRevision(`${namespace}/${name}`, 1, 'deployed', record)];
}

/** Three nodes on v1.6.2 with a shop for a tenant. One database stands in the way of v1.7, and one volume is billed though gone. */
export function sampleCluster() {
  const { monitor, volume, workload } = tenant('tenant-shop');
  const disk = { ...volume('postgres-orders-1', 'postgres-orders'), status: { phase: 'Bound' } };
  const values = {
    backup: { enabled: true, schedule: '0 2 * *' },
    users: { shop: { password: 'hidden by snapshot save' } },
  };
  const labels = { 'apps.cozystack.io/application.name': 'orders' };
  return [
    operator('v1.6.2'),
    stamp(54),
    platformPackage(),
    ...['cozystack-platform', 'http-cache-application'].map((name) =>
      object('PackageSource', `cozystack.${name}`, { spec: { variants: [{ name: 'default' }] }, status: READY }),
    ),
    object('Namespace', 'tenant-shop', {
      labels: { 'tenant.cozystack.io/tenant-root': '', 'tenant.cozystack.io/tenant-shop': '' },
    }),
    ...['srv1', 'srv2', 'srv3'].map((name) => node(name, { controlPlane: true })),
    ...sinceV16(),
    app('Postgres', 'tenant-shop/postgres-orders', values, { labels }),
    object('Secret', 'tenant-shop/postgres-orders-credentials', { stringData: { shop: 'hidden by snapshot save' } }),
    object('WorkloadMonitor', 'tenant-shop/postgres-orders', {
      labels: { ...labels, [APP_KIND]: 'Postgres' },
      spec: monitor('postgres-orders').spec,
    }),
    disk,
    workload('pvc-postgres-orders-1', 'postgres-orders', { [STORAGE]: '10Gi' }, [disk]),
    workload('pvc-postgres-orders-2', 'postgres-orders', { [STORAGE]: '10Gi' }),
  ]
    .flatMap((each) =>
      each.kind === 'HelmRelease' ? installed(each) : each.kind === 'Package' ? { ...each, status: READY } : each,
    )
    .filter((each, index, all) => index === all.findIndex((other) => idOf(other) === idOf(each)));
}
