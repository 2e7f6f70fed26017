import { stamp } from '../../test/support/objects.ts';
import { fluxAddon, platformRelease } from '../../test/support/sample-cozystack.ts';

export const title = 'Have a plan reviewed, run just that, and take it back';

export async function setUp({ sandbox }) {
  await sandbox.reset([stamp(55), platformRelease(), fluxAddon('tenant-shop/kubernetes-prod-fluxcd')]);
}

export async function play(stage) {
  const late = 'HelmRelease tenant-lab/kubernetes-ci-fluxcd';
  stage.say('Days ahead, the plan goes to a file for a colleague to read.');
  await stage.run('kubectl cozy migrate run --to 56 --save-plan plan.json');

  stage.say('Meanwhile a tenant has made another release that the migration would delete. Nobody has approved that.');
  await stage.store.create(fluxAddon(late.split(' ')[1], { finalizers: [] }));
  await stage.run('kubectl cozy migrate run --from-plan plan.json >/dev/null', { exit: 1 });

  stage.say('Once that release is gone, the plan fits again. It is the consent, so nothing is asked.');
  await stage.store.delete(late);
  await stage.run('kubectl cozy migrate run --from-plan plan.json >/dev/null');

  stage.say('The run has left a record, from which it can go back.');
  await stage.run('kubectl cozy undo --yes');
  await stage.run('kubectl cozy history');
}
