import { platform } from '../../test/checks/support.ts';
import { app, object } from '../../test/support/objects.ts';

export const title = 'Tell each tenant what the upgrade to v1.7.3 does to its apps';

const named = (kind, place, name, values) =>
  app(kind, place, values, { labels: { 'apps.cozystack.io/application.name': name } });

export async function setUp({ sandbox }) {
  await sandbox.reset([
    ...platform('v1.6.6', 54),
    named('Kubernetes', 'tenant-shop/kubernetes-prod', 'prod', { addons: { fluxcd: { enabled: true } } }),
    object('MachineDeployment', 'tenant-shop/kubernetes-prod-md0', {
      spec: { clusterName: 'kubernetes-prod' },
      status: { replicas: 12 },
    }),
    named('Postgres', 'tenant-shop/postgres-orders', 'orders', { replicas: 1, external: true }),
    named('VMInstance', 'tenant-shop/vm-instance-till', 'till', {
      resources: { cpu: '500m', sockets: 1, memory: '2Gi' },
    }),
    named('Kafka', 'tenant-lab/kafka-events', 'events', {}),
  ]);
}

export async function play(stage) {
  stage.say('Who is affected, and who must act first?');
  await stage.run('kubectl cozy platform impact --to v1.7.3 --out notices');
  stage.say("Each notice speaks only of that tenant's apps, and can be sent as it is.");
  await stage.run('cat notices/tenant-shop.md');
}
