import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { useSandbox } from '../support/hooks.ts';
import { object, operator, stamp } from '../support/objects.ts';
import { sinceV15 } from '../support/sample-cozystack.ts';
import { Account, manifestFile } from './account.ts';

describe('deploy/job.yaml', () => {
  const sandbox = useSandbox();
  const stamped = async () => (await sandbox.store.get('ConfigMap cozy-system/cozystack-version')).data.version;

  /** What the kubelet gives a pod, and no kubeconfig. */
  function podEnvironment(token) {
    sandbox.write('account/ca.crt', readFileSync(sandbox.plane.caFile));
    return {
      KUBECONFIG: '',
      KUBERNETES_SERVICE_HOST: '127.0.0.1',
      KUBERNETES_SERVICE_PORT: String(sandbox.proxy.port),
      POD_FILES: path.dirname(sandbox.write('account/token', token)),
      NODE_OPTIONS: `--import=${new URL('pod-files.js', import.meta.url).href}`,
    };
  }

  it('is admitted as a restricted pod, whose command shows the plan, and with --yes migrates as its account', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    const namespaces = [object('Namespace', 'cozy-system', { labels }), object('Namespace', 'cozy-public')];
    await sandbox.reset([...namespaces, stamp(46), operator('v1.6.2'), ...sinceV15()]);
    const account = await Account.of(sandbox, 'migrate');
    await sandbox.kubectl(['create', '--validate=strict', '-f', manifestFile('job')]);
    const { spec } = (await sandbox.store.get('Job cozy-system/kubectl-cozy')).spec.template;
    await sandbox.store.create(object('Pod', 'cozy-system/kubectl-cozy', { spec }));
    const claim = spec.volumes[0].persistentVolumeClaim.claimName;
    assert.ok(await sandbox.store.get(`PersistentVolumeClaim cozy-system/${claim}`));

    const [{ args, volumeMounts }] = spec.containers;
    const command = args.join(' ').replace(`=${volumeMounts[0].mountPath}/`, '=volume/');
    assert.match(command, /--backup-dir=volume\//);
    const env = podEnvironment(account.token);
    assert.match((await sandbox.cozy(command, { env })).stdout, /linstor-scheduler-admission/);
    assert.deepEqual([await stamped(), sandbox.proxy.writes], ['46', []]);

    await sandbox.cozy(command.replace('--dry-run', '--yes'), { env });
    assert.equal(await stamped(), '54');
    assert.ok(readdirSync(path.join(sandbox.home, 'volume/backups')).length);
    const { journal } = (await sandbox.cozy('migrate status -o json', { env })).json;
    assert.equal(journal.at(-1).by, `system:serviceaccount:cozy-system:${spec.serviceAccountName}`);
  });
});
