import { appliedBy, controlledBy, createInTurn, disk, podOn, readyApp, workload } from '../../test/extension/below.ts';
import { bundle, record, release, waiting } from '../../test/extension/objects.ts';
import { realRelease } from '../../test/extension/real-helm.ts';
import { node } from '../../test/support/objects.ts';

export const title = 'Extensions: what is really installed, and why something is broken';

const CERTS = 'cozy-cert-manager/cert-manager';
const WIKI = 'tenant-acme/wiki';
const WEBHOOK = 'cozy-cert-manager/cert-manager-webhook';

function webhookOnDeadNode() {
  const deployment = workload('Deployment', WEBHOOK, { labels: appliedBy(CERTS) });
  const replicas = workload('ReplicaSet', `${WEBHOOK}-6d9f`, { ownerReferences: controlledBy(deployment) });
  return [deployment, replicas, podOn('srv2', `${WEBHOOK}-6d9f-x7k2p`, { ownerReferences: controlledBy(replicas) })];
}

function cacheWithLocalVolume() {
  const set = workload('StatefulSet', 'tenant-nova/rfr-redis-cart', { labels: appliedBy('tenant-nova/redis-cart') });
  const marks = { phase: 'Pending', claims: ['data-cart-0'], ownerReferences: controlledBy(set) };
  return [
    ...readyApp('Redis', 'tenant-nova/cart'),
    ...disk('tenant-nova/data-cart-0', { nodes: ['srv2'] }),
    set,
    podOn(undefined, 'tenant-nova/rfr-redis-cart-0', marks),
  ];
}

export async function setUp({ sandbox }) {
  await sandbox.reset([
    ...['srv1', 'srv2', 'srv3'].map((name) => node(name, { ready: name !== 'srv2' })),
    ...bundle('cozystack.cert-manager', { releases: [CERTS] }),
    release(CERTS, { ready: 'UpgradeFailed', message: 'Helm upgrade failed', of: 'cozystack.cert-manager' }),
    record(CERTS, 16),
    record(CERTS, 17, 'failed', { description: 'Upgrade "cert-manager" failed: context deadline exceeded' }),
    release(WIKI),
    waiting('tenant-acme/ingress', [CERTS]),
    waiting('tenant-acme/shop', ['ingress']),
  ]);
  const wiki = realRelease(sandbox, WIKI);
  await Promise.all([
    wiki.deploy('2.3.0').then(() => wiki.fail('2.4.0')),
    createInTurn(sandbox.store, [...webhookOnDeadNode(), ...cacheWithLocalVolume()]),
  ]);
}

export async function play(stage) {
  stage.say(
    'The real helm has just failed to upgrade a wiki, whose HelmRelease still says Ready.\n' +
      'Neither Flux nor a kubelet runs here: the scene wrote what they would report.',
  );
  await stage.run('kubectl cozy extension status --check', { exit: 3 });
  await stage.run('kubectl cozy extension history wiki');

  stage.say(
    "A tenant says that the Redis named cart is down, though its release is Ready. Ask by the tenant's name for it.",
  );
  await stage.run('kubectl cozy extension why --app redis/cart -n tenant-nova');

  stage.say('cert-manager, all that waits for it and that Redis have one cause. The wiki has its own.');
  await stage.run('kubectl cozy extension why');
}
