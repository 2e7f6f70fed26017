import { bundle, release, settled, waiting } from '../../test/extension/objects.ts';
import { realRelease } from '../../test/extension/real-helm.ts';

export const title = 'Extensions: what is really installed, and why not';

const CERTS = 'cozy-certs/cert-manager';
const DATABASE = 'tenant-acme/db';

export async function setUp({ sandbox }) {
  await sandbox.reset([
    ...bundle('cozystack.cert-manager', { releases: [CERTS] }),
    release(CERTS, { ready: 'UpgradeFailed', message: 'Helm upgrade failed', of: 'cozystack.cert-manager' }),
    waiting('tenant-acme/ingress', [CERTS]),
    waiting('tenant-acme/shop', ['ingress']),
    waiting('tenant-nova/ingress', [CERTS]),
    release(DATABASE),
    ...settled('tenant-nova/cache'),
  ]);
  const [certs, database] = [CERTS, DATABASE].map((place) => realRelease(sandbox, place));
  await Promise.all([
    certs.deploy('1.16.0').then(() => certs.fail('1.17.0')),
    database.deploy('0.9.0').then(() => database.killHalfway('1.0.0')),
  ]);
}

export async function play(stage) {
  stage.say(
    'The real helm has just failed to upgrade cert-manager, and was killed while it upgraded a database.\n' +
      "Flux does not run here: the scene wrote the HelmReleases' conditions. The database's says Ready.",
  );
  await stage.run('kubectl cozy extension status --check', { exit: 3 });

  stage.say('Six are unhealthy, for two reasons. (On a real cluster, leave --stuck-after to its default.)');
  await stage.run('kubectl cozy extension why --stuck-after 100ms');

  stage.say('Take the step that it names for the database.');
  await stage.run('helm rollback db -n tenant-acme 1');
  await stage.run('kubectl cozy extension wait tenant-acme/db --timeout 30s');
  await stage.run('kubectl cozy extension history tenant-acme/db');
}
