import assert from 'node:assert/strict';
import path from 'node:path';
import fc from 'fast-check';
import { resolveTarget } from '../../src/lib/kube/target.ts';
import { useSandbox } from '../support/hooks.ts';

const name = fc.constantFrom('a', 'b', 'c');
const some = (item) => fc.uniqueArray(item, { selector: (each) => each.name, maxLength: 3 });
const fileShape = fc.record({
  current: fc.option(name, { nil: undefined }),
  clusters: some(fc.record({ name })),
  users: some(fc.record({ name })),
  contexts: some(fc.record({ name, context: fc.record({ cluster: name, user: name }) })),
});

/** Each value says which file it came from. No test here dials. */
const configOf = ({ current, clusters, users, contexts }, file) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': current,
  clusters: clusters.map(({ name }) => ({ name, cluster: { server: `https://127.0.0.1:1/${file}/${name}` } })),
  users: users.map(({ name }) => ({ name, user: { token: `${file}-${name}` } })),
  contexts,
});
const everything = (current) => ({
  current,
  clusters: ['a', 'b', 'c'].map((name) => ({ name })),
  users: ['a', 'b', 'c'].map((name) => ({ name })),
  contexts: ['a', 'b', 'c'].map((name) => ({ name, context: { cluster: name, user: name } })),
});

async function withEnvironment(variables, work) {
  const saved = process.env;
  process.env = { ...variables };
  try {
    return await work();
  } finally {
    process.env = saved;
  }
}

describe('kubeconfig', () => {
  const sandbox = useSandbox();
  before(() => sandbox.reset());
  const target = (files, flags = {}) =>
    withEnvironment({ HOME: sandbox.home, KUBECONFIG: files.join(path.delimiter) }, () => resolveTarget(flags));

  it('is merged as `kubectl config view --minify` merges it', () =>
    fc.assert(
      fc.asyncProperty(fileShape, fileShape, fc.option(name, { nil: undefined }), async (first, second, context) => {
        const written = [first, second, everything('c')].map((shape, at) =>
          sandbox.write(`k${at}`, configOf(shape, at)),
        );
        const files = [path.join(sandbox.home, 'missing'), ...written, written[0]];
        const command = `config view --minify --raw -o json${context ? ` --context ${context}` : ''}`;
        const { json } = await sandbox.kubectl(command, { env: { KUBECONFIG: files.join(path.delimiter) } });
        const ours = await target(files, { context });
        assert.deepEqual(
          [ours.context, ours.cluster.server, ours.user.token],
          [json['current-context'], json.clusters[0].cluster.server, json.users[0].user.token],
        );
      }),
      { numRuns: 25 },
    ));

  it('lets flags override it, and --kubeconfig replace $KUBECONFIG', async () => {
    const [listed, given] = ['listed', 'given'].map((file) => sandbox.write(file, configOf(everything('a'), file)));
    const mixed = await target([listed], { kubeconfig: given, cluster: 'b', user: 'c' });
    assert.deepEqual([mixed.cluster.server, mixed.user.token], ['https://127.0.0.1:1/given/b', 'given-c']);
    const typed = await target([listed], { server: '127.0.0.1:2', token: 'typed' });
    assert.deepEqual([typed.cluster.server, typed.user.token], ['https://127.0.0.1:2', 'typed']);
  });

  it('takes relative paths from the folder of the file that has them', async () => {
    const config = configOf(everything('a'), 'x');
    config.clusters[0].cluster['certificate-authority'] = 'pki/ca.crt';
    config.users[0].user = { tokenFile: '../token' };
    const { cluster, tokenFile } = await target([sandbox.write('deep/config', config)]);
    assert.deepEqual(
      [cluster.caFile, tokenFile],
      ['deep/pki/ca.crt', 'token'].map((to) => path.join(sandbox.home, to)),
    );
  });

  const base = 'current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n';
  const server = 'clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}]\n';
  for (const [what, text, flags, cause] of [
    ['no configuration', '', {}, /no cluster is configured/],
    ['an unknown context', base + server, { context: 'prod' }, /no context "prod"/],
    ['a context without its cluster', base, {}, /no cluster "a"/],
    ['a cluster without a server', `${base}clusters: [{name: a, cluster: {}}]`, {}, /cluster "a" names no server/],
    [
      'a number for a token',
      `${base}${server}users:\n- name: a\n  user: {token: 123}`,
      {},
      /line 6: token must be text/,
    ],
    ['a name that is defined twice', `${base}clusters: [{name: a}, {name: a}]`, {}, /"a" is defined twice/],
    ['another kind of file', 'kind: Secret', {}, /not a kubeconfig/],
    ['groups without a user', base + server, { asGroups: ['ops'] }, /pass --as/],
  ]) {
    it(`refuses ${what}`, () =>
      assert.rejects(target([sandbox.write('bad', text)], flags), { exitCode: 2, message: cause }));
  }
});
