import { condition } from '../../test/support/objects.ts';
import { CONTROLLER_POD, endpoint, install, replicaRow, SLICE } from '../../test/linstor/world.ts';

export const title = 'LINSTOR: storage that is really up';

const NODES = ['srv1', 'srv2', 'srv3'];
let linstor;

async function setControllerReady({ store }, ready) {
  await store.patch(`Pod cozy-linstor/${CONTROLLER_POD}`, { status: { conditions: [condition('Ready', ready)] } });
  await store.patch(SLICE, { endpoints: [endpoint(ready)] });
}

export async function setUp({ sandbox }) {
  linstor = await install(sandbox, NODES);
  linstor.blank.srv3 = ['/dev/sdc'];
}

export async function play(stage) {
  stage.say(
    "LINSTOR's answers are scripted: each exec goes through the real API server to a stand-in for the kubelet.\n" +
      'The controller is restarting. Its Deployment still says Available, but its Service has no ready endpoint.',
  );
  await setControllerReady(stage, false);
  await stage.run('kubectl cozy linstor wait-ready --nodes-timeout 2s', { exit: 1 });
  await setControllerReady(stage, true);

  stage.say('It is back. On srv3, /dev/sdb is not blank, so no disk is touched on any node.');
  await stage.run('kubectl cozy linstor prepare --device /dev/sdb --yes', { exit: 1 });
  await stage.run('kubectl cozy linstor prepare --device /dev/sdb --device srv3=/dev/sdc --yes');

  stage.say('Later, after a reboot of srv2, one replica is catching up. The next reboot must wait for it.');
  const replicas = (state) => NODES.map((node) => replicaRow('pvc-7d41', node, node === 'srv2' ? state : 'UpToDate'));
  linstor.replicas = replicas('SyncTarget(64.10%)');
  await stage.run('kubectl cozy linstor status --check', { exit: 3 });
  stage.sandbox.kubelet.answer(/resource list/, { stdout: [replicas('SyncTarget(91.80%)')] }, { times: 2 });
  linstor.replicas = replicas('UpToDate');
  await stage.run('kubectl cozy linstor wait-ready --synced');
}
