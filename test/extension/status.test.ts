import assert from 'node:assert/strict';
import { range } from '../../src/lib/base/collections.ts';
import { useSandbox } from '../support/hooks.ts';
import { condition } from '../support/objects.ts';
import { idOf } from '../support/store.ts';
import {
  bundle,
  chunkedRecord,
  clusterExtension,
  objectSet,
  PASSWORD,
  record,
  release,
  settled,
  snapshot,
} from './objects.ts';

const pick = (items, ...fields) => items.map((item) => fields.map((field) => item[field]));
const SUCCEEDED = [condition('Succeeded', true)];

describe('extension status and history', () => {
  const sandbox = useSandbox();
  const status = async (words = '', exit = 0) => {
    const result = await sandbox.cozy(`extension status -o json ${words}`.trim(), { exit });
    assert.ok(!result.output.includes(PASSWORD));
    return result.json;
  };
  const fetched = () =>
    sandbox.proxy.lines.flatMap((line) => /secrets\/sh\.helm\.release\.v1\.(.*)/.exec(line)?.[1] ?? []).sort();

  describe('on a cluster with every kind', () => {
    before(() =>
      sandbox.reset([
        ...settled('shop/web'),
        release('shop/db', { ready: 'UpgradeFailed', of: 'data', spec: { storageNamespace: 'vault' } }),
        ...['superseded', 'deployed', 'failed', 'failed'].map((state, index) => record('vault/db', index + 8, state)),
        release('blog/web', {
          spec: { kubeConfig: { secretRef: {} }, storageNamespace: 'shop' },
          status: { history: [snapshot('web', 5)] },
        }),
        ...bundle('data', { releases: ['shop/cache', 'shop/ui'], spec: { components: { ui: { enabled: false } } } }),
        clusterExtension('mesh', '2.0.0'),
        ...chunkedRecord('olmv1-system/mesh', 1, '2.0.0'),
        ...chunkedRecord('shop/mesh', 2, '6.6.6'),
        clusterExtension('sets', '3.0.0'),
        ...chunkedRecord('olmv1-system/sets', 7, '0.1.0'),
        objectSet('sets', 1, '3.0.0', { kind: 'ClusterExtensionRevision', conditions: SUCCEEDED }),
        objectSet('sets', 2, '3.1.0'),
      ]),
    );
    beforeEach(() => sandbox.proxy.clear());

    it('lists each kind once, Secrets by metadata, and fetches only the records that it needs', async () => {
      const { items } = await status('--check', 3);
      assert.deepEqual(pick(items, 'id', 'state', 'revision', 'version'), [
        ['ClusterExtension mesh', 'healthy', 1, '2.0.0'],
        ['ClusterExtension sets', 'progressing', 1, '3.0.0'],
        ['HelmRelease blog/web', 'healthy', 5, '1.5.0'],
        ['HelmRelease shop/db', 'failing', 9, '1.9.0'],
        ['HelmRelease shop/web', 'healthy', 1, '1.1.0'],
        ['Package data', 'degraded', undefined, undefined],
      ]);
      assert.deepEqual(pick(items.at(-1).releases, 'id', 'state'), [
        ['HelmRelease shop/cache', 'missing'],
        ['HelmRelease shop/db', 'failing'],
      ]);
      assert.deepEqual(fetched(), ['db.v11', 'db.v9', 'mesh.v1', 'mesh.v1-a8', 'mesh.v1-a9']);
      assert.deepEqual(sandbox.proxy.lines, [...new Set(sandbox.proxy.lines)]);
      const lists = sandbox.proxy.requests.filter(({ line }) => line.endsWith('/secrets'));
      assert.deepEqual(
        lists.map(({ headers }) => headers.accept.includes('PartialObjectMetadataList')),
        [true, true],
      );
    });

    it('stays within namespaces with -n, and decodes a settled release with --deep', async () => {
      const { items } = await status('-n shop --deep');
      assert.deepEqual(pick(items, 'name', 'version'), [
        ['db', '1.9.0'],
        ['web', '1.1.0'],
      ]);
      assert.deepEqual(fetched(), ['db.v11', 'db.v9', 'web.v1']);
      assert.deepEqual(
        sandbox.proxy.lines.filter((line) => !line.includes('/namespaces/')),
        ['GET /apis'],
      );
    });

    for (const [resource, unknown] of [
      ['secrets', ['mesh', 'db', 'web', 'data']],
      ['clusterobjectsets', ['mesh', 'sets']],
      ['helmreleases', ['data']],
      ['packagesources', ['data']],
    ]) {
      it(`calls unknown just what needs the ${resource} that it cannot list`, async () => {
        sandbox.proxy.fail(new RegExp(`/${resource}$`), 403);
        const { items, unread } = await status('--check', 1);
        assert.deepEqual(
          items.filter(({ state }) => state === 'unknown').map(({ name }) => name),
          unknown,
        );
        assert.deepEqual(pick(unread, 'resource'), [[resource]]);
      });
    }

    it('takes no kind for absent, and no name for unused, when discovery fails', async () => {
      sandbox.proxy.fail(/GET \/apis$/, 503);
      const { absent, unread } = await status('nothing', 1);
      assert.deepEqual(
        [absent, pick(unread, 'resource').flat()],
        [[], ['clusterextensions', 'helmreleases', 'packages']],
      );
    });

    it("gives a Package's history by release, and goes on past a record that it cannot get", async () => {
      sandbox.proxy.fail(/db\.v8$/, 500);
      const { stdout, stderr } = await sandbox.cozy('extension history data', { exit: 1 });
      assert.match(
        stdout,
        /^HelmRelease shop\/db .* in vault\n.*\n8 +superseded +- .*cannot get.*\n9 +deployed \* +1\.9\.0 /,
      );
      assert.match(stderr, /db\.v8/);
    });

    it('refuses a name that matches several, or none', async () => {
      assert.match((await sandbox.cozy('extension wait web', { exit: 2 })).stderr, /blog\/web\n.*shop\/web/);
      assert.match(
        (await sandbox.cozy('extension why mesh --kind PACKAGE', { exit: 1 })).stderr,
        /no Package named mesh/,
      );
    });
  });

  it('lists again when a record or a chunk goes while it is read', async () => {
    const [before, after] = ['a', 'b'].map((salt) => chunkedRecord('olmv1-system/mesh', 1, '2.0.0', { salt }));
    await sandbox.reset([release('shop/web'), record('shop/web', 1), clusterExtension('mesh', '2.0.0'), ...before]);
    const replace = (old, fresh) => async () => {
      for (const secret of old) await sandbox.store.delete(idOf(secret));
      await sandbox.store.create(...fresh);
    };
    sandbox.proxy.before(/web\.v1$/, replace([record('shop/web', 1)], [record('shop/web', 2)]));
    sandbox.proxy.before(/mesh\.v1-a9$/, replace(before, after));
    assert.deepEqual(pick((await status('--check')).items, 'version'), [['2.0.0'], ['1.2.0']]);
  });

  it('confines a damaged record to its own extension', async () => {
    const mislabelled = record('shop/odd', 2);
    mislabelled.metadata.labels.version = 'two';
    const copy = record('shop/web', 9);
    copy.metadata.name += '-copy';
    await sandbox.reset([
      ...['bad', 'odd', 'web'].map((name) => release(`shop/${name}`)),
      { ...record('shop/bad', 1), data: { release: btoa(btoa(`{"config": ${PASSWORD}`)) } },
      mislabelled,
      record('shop/web', 1),
      copy,
      ...['cut', 'nameless'].map((name) => clusterExtension(name, '1.0.0')),
      ...chunkedRecord('olmv1-system/cut', 1, '1.0.0').slice(0, -1),
      ...chunkedRecord('olmv1-system/nameless', 1, undefined),
    ]);
    const { items, unread, absent } = await status('', 1);
    assert.deepEqual(
      items.map(({ state, installed, error }) => [state, installed, /release\.v1\.(\S+)/.exec(error)?.[1]]),
      [
        ['unknown', true, 'cut.v1-a8'],
        ['unknown', true, 'nameless.v1'],
        ['unknown', true, 'bad.v1'],
        ['unknown', undefined, 'odd.v2'],
        ['healthy', true, undefined],
      ],
    );
    assert.deepEqual([unread, absent], [[], ['Package']]);
  });

  it('leads with a summary and what is unhealthy on a large cluster', async () => {
    const broken = release('shop/zoo', { ready: 'InstallFailed', message: 'no \x1b[2Jroom' });
    await sandbox.reset([...range(0, 50).flatMap((n) => settled(`shop/app-${n}`)), broken]);
    const { stdout } = await sandbox.cozy('extension status');
    assert.match(
      stdout,
      /^51 extensions: 1 failing, 50 healthy\n\nEXTENSION.*\nHelmRelease shop\/zoo +failing +none .*no \[2Jroom\n\n50 healthy/,
    );
  });

  it('refuses bad flags before it reads anything', async () => {
    sandbox.proxy.clear();
    for (const [words, cause] of [
      ['a/b/c', /neither NAME nor/],
      ['a/b -n c', /namespace a, but/],
      ['-n c --kind package', /has no namespace/],
      ['--max-record-size 1Gi', /not a size/],
    ]) {
      assert.match((await sandbox.cozy(`extension status ${words}`, { exit: 2 })).stderr, cause);
    }
    assert.deepEqual(sandbox.proxy.lines, []);
  });
});
