// Follows docs/upgrading-cozystack.md.
import { boundClaim, platform, READY, running } from '../../test/checks/support.ts';
import { helmRevision, node, object, operator } from '../../test/support/objects.ts';
import { sinceV15 } from '../../test/support/sample-cozystack.ts';
import { idOf } from '../../test/support/store.ts';

export const title = 'The runbook: upgrade Cozystack from v1.5.4 to v1.6.2';

const DISK = 'tenant-shop/postgres-orders-1';
const suspend = (value) =>
  `kubectl -n cozy-system patch helmrelease cozystack-platform --type merge -p '{"spec":{"suspend":${value}}}'`;

/** The object as its controller would leave it, with what that controller would add. */
function settled(given) {
  const place = idOf(given).split(' ')[1];
  if (given.kind === 'PersistentVolumeClaim') return [boundClaim(place)];
  if (given.kind !== 'HelmRelease') return [given];
  const record = { chart: { metadata: { name: given.metadata.name, version: '1.0.0' } } };
  return [{ ...given, status: READY }, helmRevision(place, 1, 'deployed', record)];
}

export async function setUp({ sandbox }) {
  const primary = { 'cnpg.io/cluster': 'postgres-orders', 'cnpg.io/instanceRole': 'primary' };
  await sandbox.reset([
    ...platform('v1.5.4', 46),
    object('PackageSource', 'cozystack.cozystack-platform', { spec: { variants: [{ name: 'default' }] } }),
    ...sinceV15().flatMap(settled),
    node('srv2'),
    boundClaim(DISK, 'pvc-5be1'),
    running(DISK, 'srv2', { labels: primary }),
    object('PodDisruptionBudget', 'tenant-shop/postgres-orders-primary', {
      spec: { minAvailable: 1, selector: { matchLabels: primary } },
      status: { observedGeneration: 1, disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 },
    }),
  ]);
}

async function reconcileAsFlux(store) {
  for (const release of await store.list('HelmRelease')) {
    await store.patch(idOf(release), { status: { observedGeneration: release.metadata.generation } });
  }
}

async function replaceDisk(store) {
  const id = `PersistentVolumeClaim ${DISK}`;
  await store.patch(id, { metadata: { finalizers: null } });
  await store.delete(id);
  await store.create(boundClaim(DISK, 'pvc-e07a'));
}

export async function play(stage) {
  const { store } = stage;
  stage.say('Is it safe to start? The rules of every release on the way are checked. No Flux or operator runs here.');
  await stage.run('kubectl cozy platform check --to v1.6.2', { exit: 3 });

  stage.say('One repair mends the failure. Then save what works now.');
  await stage.run('kubectl cozy migrate repair 45 --yes --backup-dir backups');
  await stage.run('kubectl cozy platform check --to v1.6.2 --save before.json >report.txt && tail -n 1 report.txt');

  stage.say('Hold the platform. The demo stands in for `helm upgrade`, and gives the operator its new image.');
  await stage.run(suspend('true'));
  await store.patch('Deployment cozy-system/cozystack-operator', { spec: operator('v1.6.2').spec });
  await stage.run('kubectl cozy migrate run --yes --backup-dir backups >plan.txt');

  stage.say("Let the charts arrive. The demo stands in for Flux, and has a chart make a database's volume anew.");
  await stage.run(suspend('null'));
  await reconcileAsFlux(store);
  await replaceDisk(store);
  await stage.run('kubectl cozy extension wait --timeout 1m');

  stage.say('Every release is healthy and every claim is Bound. Only the baseline shows that data is missing.');
  await stage.run('kubectl cozy platform check --baseline before.json', { exit: 3 });

  stage.say('Before a node is rebooted, ask whether its drain could end.');
  await stage.run('kubectl cozy node check srv2', { exit: 3 });
}
