import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Namespace } from '../../src/lib/kube/kinds.ts';
import { list } from '../../src/lib/kube/reader.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';

describe('credentials', () => {
  const sandbox = useSandbox();
  beforeEach(() => sandbox.reset());

  const connectAs = (user, flags) => {
    const kubeconfig = sandbox.plane.writeKubeconfig('credentials', { port: sandbox.proxy.port, user });
    return connect(sandbox, { flags: { kubeconfig, ...flags } });
  };
  const readMany = ({ reader }) => Promise.all(Array.from({ length: 20 }, () => list(reader, Namespace)));

  /** A credential plugin that hands out `tokens` in turn, and counts its runs. */
  function plugin(...tokens) {
    const runs = sandbox.write('runs', '');
    const cases = tokens.map((token, index) => `${index + 1}) token=${token};;`).join(' ');
    const script = `echo >>"$RUNS"; case $(($(wc -l <"$RUNS"))) in ${cases} *) exit 7;; esac
      echo '{"kind": "ExecCredential", "status": {"token": "'$token'"}}'`;
    const exec = {
      command: 'sh',
      args: ['-c', script],
      env: [{ name: 'RUNS', value: runs }],
      interactiveMode: 'Never',
    };
    return { exec, runs: () => readFileSync(runs).length };
  }

  it('come from one run of a credential plugin, however many requests wait', async () => {
    const { exec, runs } = plugin(sandbox.plane.token);
    await readMany(await connectAs({ exec }));
    assert.equal(runs(), 1);
  });

  it('are renewed once after a 401, for all requests together', async () => {
    const { exec, runs } = plugin('expired', sandbox.plane.token);
    await readMany(await connectAs({ exec }));
    assert.equal(runs(), 2);
  });

  it('fail with the exit code of a plugin that fails', () =>
    assert.rejects(connectAs({ exec: plugin().exec }), /credential plugin "sh" ended with 7/));

  it('follow a token file that is rotated', async () => {
    const cluster = await connectAs({ tokenFile: sandbox.write('token', 'expired\n') });
    sandbox.write('token', `${sandbox.plane.token}\n`);
    assert.ok((await list(cluster.reader, Namespace)).length);
  });

  it('are not tried again when they cannot change', async () => {
    const { reader } = await connectAs({ token: 'wrong' });
    await assert.rejects(list(reader, Namespace), { status: 401, next: /Log in again/ });
    assert.equal(sandbox.proxy.lines.length, 1);
  });

  it('impersonate by the kubeconfig, or by the flags over it', async () => {
    const user = { token: sandbox.plane.token, as: 'zoë', 'as-groups': ['system:masters'] };
    const asFile = await connectAs(user);
    assert.equal(await asFile.writer.userName(), 'zoë');
    assert.ok((await list(asFile.reader, Namespace)).length);
    const { reader } = await connectAs(user, { as: 'visitor', asGroups: ['guests'] });
    await assert.rejects(list(reader, Namespace), { status: 403, next: /"list" on "namespaces" cluster-wide/ });
  });

  it('are not sent to a server whose certificate is not trusted', async () => {
    const options = { port: sandbox.proxy.port, cluster: { 'certificate-authority': undefined } };
    const kubeconfig = sandbox.plane.writeKubeconfig('untrusting', options);
    const { reader } = await connect(sandbox, { flags: { kubeconfig }, retries: 4 });
    await assert.rejects(list(reader, Namespace), { message: /certificate/, next: /certificate authority/ });
    assert.deepEqual(sandbox.proxy.lines, []);
  });

  it('that are damaged are bad input, and not the fault of the server', async () => {
    const damaged = sandbox.write('damaged.pem', 'not a certificate');
    const { stderr } = await sandbox.cozy(`migrate status --certificate-authority ${damaged}`, { exit: 2 });
    assert.match(stderr, /no PEM certificate/);
    const user = { 'client-certificate': damaged, 'client-key': damaged };
    await assert.rejects(connectAs(user), { exitCode: 2, message: /cannot be used/ });
  });

  it('never appear in the output of -v', async () => {
    const { stderr } = await sandbox.cozy(`migrate status -v --token ${sandbox.plane.token}`);
    assert.match(stderr, /^GET \/api\/v1\/\S+ 404 \d+ms$/m);
    assert.ok(!stderr.includes(sandbox.plane.token));
  });
});
