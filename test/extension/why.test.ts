import assert from 'node:assert/strict';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';
import { bundle, record, release, settled, source, waiting } from './objects.ts';

const summary = ({ roots }) => Object.fromEntries(roots.map(({ id, cause, blocks }) => [id, [cause, ...blocks]]));
const chartless = (place, spec, options) => release(place, { ready: 'SourceNotReady', spec, ...options });
const fromRepository = (name) => ({ sourceRef: { kind: 'HelmRepository', name } });

describe('extension why', () => {
  const sandbox = useSandbox();
  const why = async (words, exit) => summary((await sandbox.cozy(`extension why ${words} -o json`, { exit })).json);

  before(() => {
    const values = { bundles: { disabledPackages: ['gpu'] } };
    const registry = { kind: 'OCIRepository', namespace: 'core', name: 'registry' };
    return sandbox.reset([
      ...bundle('cozystack.cozystack-platform', { spec: { components: { platform: { values } } } }),
      ...bundle('ai', {
        ready: 'DependenciesNotReady',
        dependsOn: ['gpu', 'lost', 'ignored', 'net'],
        spec: { ignoreDependencies: ['ignored'] },
      }),
      ...bundle('net', { releases: ['core/cni', 'core/dns'], spec: { components: { dns: { enabled: false } } } }),
      bundle('sourceless')[0],
      ...bundle('backup', { source: { ready: 'FetchFailed', ref: registry } }),
      release('core/cni', { ready: 'InstallFailed' }),
      record('core/cni', 1, 'failed', { description: 'no route' }),
      ...settled('core/fine'),
      waiting('shop/db', ['core/cni', 'core/fine', 'core/dns']),
      waiting('shop/web', ['db']),
      waiting('loop/a', ['b']),
      waiting('loop/b', ['a']),
      waiting('loop/c', ['b']),
      chartless('src/backup', { chartRef: { kind: 'ExternalArtifact', name: 'gone' } }, { of: 'backup' }),
      source('OCIRepository', 'core/registry', { ready: 'PullFailed', spec: { suspend: true } }),
      chartless('src/oci', { chart: { spec: fromRepository('oci') } }),
      source('HelmChart', 'src/src-oci', { ready: 'NoSuchVersion', spec: fromRepository('oci') }),
      source('HelmRepository', 'src/oci', { ready: null, spec: { type: 'oci' } }),
      chartless('src/cached', { chartRef: { kind: 'HelmChart', name: 'cached' } }),
      source('HelmChart', 'src/cached', { spec: fromRepository('gone') }),
    ]);
  });
  beforeEach(() => sandbox.proxy.clear());

  it('follows Packages, dependencies and sources to their ends', async () => {
    assert.deepEqual(await why('-A'), {
      'HelmRelease core/cni': ['failing', 'HelmRelease shop/db', 'HelmRelease shop/web', 'Package net'],
      'HelmRelease core/dns': ['disabled', 'HelmRelease shop/db', 'HelmRelease shop/web'],
      'HelmRelease loop/a': ['cycle', 'HelmRelease loop/c'],
      'HelmRelease src/cached': ['blocked'],
      'HelmChart src/src-oci': ['failing', 'HelmRelease src/oci'],
      'OCIRepository core/registry': ['suspended', 'HelmRelease src/backup', 'Package backup'],
      'Package gpu': ['disabled', 'Package ai'],
      'Package lost': ['missing', 'Package ai'],
      'PackageSource sourceless': ['missing', 'Package sourceless'],
    });
  });

  it('draws each cause with a next step and its victims, across namespaces but with no cluster-wide list', async () => {
    const { stdout } = await sandbox.cozy('extension why shop/web --shallow');
    assert.match(
      stdout,
      /core\/cni +failing +blocks 2\n +no route\n {2}└─ HelmRelease shop\/db .*\n {5}└─ HelmRelease shop\/web .*\n +Next: /,
    );
    assert.match(stdout, /core\/dns +missing/);
    assert.deepEqual(
      sandbox.proxy.lines.filter((line) => !line.includes('/namespaces/')),
      ['GET /apis'],
    );
  });

  it('finds the PackageSource of an absent artifact by its name alone, and offers to have it built again', async () => {
    const chartRef = { kind: 'ExternalArtifact', namespace: 'core', name: 'acme-my-app-default-web' };
    await sandbox.store.serve('ExternalArtifact', 'ArtifactGenerator');
    await sandbox.store.create(
      chartless('apps/web', { chartRef }),
      object('PackageSource', 'acme.my-app', {
        spec: { variants: [{ name: 'default', components: [{ name: 'web' }] }] },
      }),
      object('ArtifactGenerator', 'core/acme.my-app'),
    );
    const { stdout } = await sandbox.cozy('extension why apps/web --shallow');
    assert.ok(!sandbox.proxy.lines.some((line) => line.endsWith('/packagesources')));
    await sandbox.run('sh', ['-c', /^ +kubectl .*$/m.exec(stdout)[0]]);
    const { metadata } = await sandbox.store.get('ArtifactGenerator core/acme.my-app');
    assert.deepEqual(Object.keys(metadata.annotations), ['reconcile.fluxcd.io/requestedAt']);
  });

  it('never takes a dependency or a source that it cannot read for missing', async () => {
    sandbox.proxy.fail(/helmreleases\/dns$|\/helmcharts/, 403);
    assert.equal((await why('shop/db', 1))['HelmRelease core/dns'][0], 'unknown');
    assert.deepEqual(await why('src/oci', 1), { 'HelmRelease src/oci': ['unknown'] });
  });
});
