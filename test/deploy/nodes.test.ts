import assert from 'node:assert/strict';
import { boundClaim } from '../checks/support.ts';
import { install } from '../linstor/world.ts';
import { budgetWith, quickPod, vm } from '../nodes/support.ts';
import { useSandbox } from '../support/hooks.ts';
import { machine } from '../support/machines.ts';
import { object } from '../support/objects.ts';
import { Account } from './account.ts';

describe('deploy/rbac: the role for nodes', () => {
  const sandbox = useSandbox();

  it('carries a roll through a failed command to its end, and has nothing to spare', async () => {
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await install(sandbox, ['w2', 'w1'], {
      objects: [
        object('Namespace', 'cozy-system'),
        object('Namespace', 'cozy-kubeovn'),
        machine('w1', { annotations: { 'node.kube-upgrade.heathcliff.eu/status': 'pending' } }),
        boundClaim('t/data'),
        budgetWith('t/db', 2, 1),
        object('Cluster', 't/db', { spec: { instances: 2 }, status: { readyInstances: 2 } }),
        quickPod('t/db-1', 'w1', { labels: { app: 'db', 'cnpg.io/cluster': 'db' }, spec: { volumes } }),
        ...vm('t/worker', 'w1', 'External'),
      ],
      serve: ['KubeVirt', 'VirtualMachineInstanceMigration', 'Plan', 'KubernetesUpgrade', 'KubeUpgradePlan'],
    });
    const account = await Account.of(sandbox, 'nodes');
    await account.grant('nodes-exec');
    const isMigration = ({ line }) => /^POST .*migrations$/.test(line);
    sandbox.proxy.before(isMigration, () =>
      sandbox.store.patch('VirtualMachineInstance t/worker', { status: { nodeName: 'w2' } }),
    );

    const line = 'node roll w1 --no-reboot --yes -- test -e mended';
    assert.match((await account.cozy(line, { exit: 1 })).stderr, /command for w1 ended with exit 1/);
    sandbox.write('mended', '');
    assert.doesNotMatch((await account.cozy(line)).output, /forbidden/i);
    // The first is for newer API servers, and the second for a create whose reply was lost.
    assert.deepEqual(
      account.unused().filter((each) => each !== 'patch leases (coordination.k8s.io)'),
      ['create pods/exec', 'get virtualmachineinstancemigrations (kubevirt.io)'],
    );
  });
});
