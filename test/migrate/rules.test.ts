import assert from 'node:assert/strict';
import { app, deployment, helmRevision, object, renderedBy, stamp, volumeClaim } from '../support/objects.ts';
import { fluxAddon, linstorAdmission } from '../support/sample-cozystack.ts';
import { plan, undone } from './planning.ts';

const values = (patch) => ({ spec: { values: patch } });
const labels = (patch) => ({ metadata: { labels: patch } });
const KEEP = { 'helm.sh/resource-policy': 'keep' };
const DELETING = (given) => ({ ...given, metadata: { ...given.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' } });

describe('the rule of each migration', () => {
  it('34 pins an unset version, unless the broker already runs 4', async () => {
    const { patches, warned } = await plan(34, [
      app('RabbitMQ', 'tenant-a/rabbitmq-bare'),
      app('RabbitMQ', 'tenant-a/rabbitmq-empty', { version: '' }),
      app('RabbitMQ', 'tenant-a/rabbitmq-chosen', { version: 'v4.1' }),
      app('RabbitMQ', 'tenant-a/rabbitmq-new', {}),
      object('HelmRelease', 'tenant-a/rabbitmq-unlabelled'),
      object('RabbitmqCluster', 'tenant-a/rabbitmq-new', {
        spec: { image: 'mirror:5000/rabbitmq:4.2-management@sha256:00' },
      }),
      object('RabbitmqCluster', 'tenant-a/rabbitmq-bare', { spec: { image: 'mirror:5000/rabbitmq' } }),
    ]);
    assert.deepEqual(patches, {
      'rabbitmq-bare': values({ version: 'v3.13' }),
      'rabbitmq-empty': values({ version: 'v3.13' }),
    });
    assert.deepEqual(warned, ['HelmRelease tenant-a/rabbitmq-new']);
  });

  it('35 pins every log store, but calls only those that Helm manages undone', async () => {
    const given = [object('VLogs', 'a/own'), object('VLogs', 'a/helm', renderedBy('a/monitoring'))];
    assert.deepEqual((await plan(35, given)).lines, ['update VLogs a/own', 'update VLogs a/helm']);
    assert.deepEqual(await undone(35, given), ['VLogs a/helm']);
  });

  it('36 copies subnets only where there are no networks', async () => {
    const subnets = [{ name: 'b' }, { name: 'a' }];
    const { patches, warned } = await plan(36, [
      app('VMInstance', 'a/copy', { subnets, networks: [] }),
      app('VMInstance', 'a/has', { subnets, networks: [{ name: 'c' }] }),
      app('VMInstance', 'a/none', { subnets: [] }),
    ]);
    assert.deepEqual(patches, { copy: values({ networks: subnets }) });
    assert.deepEqual(warned, ['HelmRelease a/copy']);
  });

  it("37 pins the platform's databases within their major version", async () => {
    const pinned = 'ghcr.io/cloudnative-pg/postgresql:17.7-standard-trixie';
    const imageAfter = async (fields, name = 'grafana-db') =>
      (await plan(37, [object('Cluster', `a/${name}`, fields)])).patches[name]?.spec.imageName;
    assert.equal(await imageAfter({}), pinned);
    assert.equal(await imageAfter({ status: { image: 'pg:17.2' } }), pinned);
    assert.equal(await imageAfter({ status: { image: 'pg:16.4' } }), undefined);
    assert.equal(await imageAfter({ status: { image: 'pg@sha256:17' } }), undefined);
    assert.equal(await imageAfter({ spec: { imageCatalogRef: { name: 'pg' } } }), undefined);
    assert.equal(await imageAfter({ spec: { imageName: 'mirror/pg:17.2-bookworm' } }), pinned);
    assert.equal(await imageAfter({ spec: { imageName: 'pg:18.1' } }), 'pg:18.1-standard-trixie');
    assert.equal(await imageAfter({ spec: { imageName: 'pg:18' } }), undefined);
    assert.equal(await imageAfter(renderedBy('a/harbor-system'), 'harbor-db'), pinned);
    assert.equal(await imageAfter(renderedBy('a/postgres-db'), 'postgres-db'), undefined);
  });

  it('38 deletes an old image only once a complete copy is there to stay', async () => {
    const source = { http: { url: 'https://images.example/a.img' } };
    const old = object('DataVolume', 'cozy-public/vm-image-a', { spec: { source } });
    const copy = (phase, from = source) =>
      object('DataVolume', 'cozy-public/vm-default-images-a', { spec: { source: from }, status: { phase } });
    assert.deepEqual((await plan(38, [old])).lines, ['create DataVolume cozy-public/vm-default-images-a']);
    assert.deepEqual((await plan(38, [old, copy('Succeeded')])).lines, ['delete DataVolume cozy-public/vm-image-a']);
    for (const other of [copy('ImportInProgress'), copy('Succeeded', { blank: {} }), DELETING(copy('Succeeded'))]) {
      const { lines, warned } = await plan(38, [old, other]);
      assert.deepEqual([lines, warned], [[], ['DataVolume cozy-public/vm-image-a']]);
    }
    assert.deepEqual(await undone(38, [old]), ['DataVolume cozy-public/vm-image-a']);
  });

  it('38 clones an image that could not be had again', async () => {
    const old = object('DataVolume', 'cozy-public/vm-image-a', { spec: { sourceRef: { name: 'gone' }, storage: {} } });
    const [{ object: copy }] = (await plan(38, [old])).changes;
    assert.equal(
      JSON.stringify(copy.spec),
      '{"storage":{},"source":{"pvc":{"namespace":"cozy-public","name":"vm-image-a"}}}',
    );
  });

  it("39 renames presets at any depth, but not in other charts' values", async () => {
    const { patches } = await plan(39, [
      app('Kafka', 'a/bus', {
        kafka: { resourcesPreset: 'medium', size: 'small' },
        pools: [{ resourcesPreset: 'nano', name: 'x' }],
        addon: { valuesOverride: { resourcesPreset: 'small' } },
        resourcesPreset: 'constructor',
      }),
    ]);
    assert.deepEqual(patches, {
      bus: values({ kafka: { resourcesPreset: 'c1.small' }, pools: [{ resourcesPreset: 't1.nano', name: 'x' }] }),
    });
  });

  it('40 deletes the retired dashboard kinds and no other', async () => {
    const crd = (plural) => ({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.dashboard.cozystack.io` },
    });
    const { lines } = await plan(40, [crd('sidebars'), crd('themes'), DELETING(crd('factories'))]);
    assert.deepEqual(lines, ['delete CustomResourceDefinition sidebars.dashboard.cozystack.io']);
  });

  it('41 keeps a custom disk size, also against a stored default', async () => {
    const nodeGroups = {
      moved: { ephemeralStorage: '90Gi', diskSize: '20Gi' },
      unset: { ephemeralStorage: null },
      both: { ephemeralStorage: '30Gi', diskSize: '50Gi' },
      done: { diskSize: '40Gi' },
    };
    const { patches, warnings } = await plan(41, [app('Kubernetes', 'a/kubernetes-c', { nodeGroups })]);
    const gone = { ephemeralStorage: null };
    assert.deepEqual(
      patches['kubernetes-c'],
      values({ nodeGroups: { moved: { ...gone, diskSize: '90Gi' }, unset: gone, both: gone } }),
    );
    assert.match(warnings.map(({ message }) => message).join(), /^node group both [^,]*30Gi[^,]*$/);
  });

  it('42 is undone while the stamp lacks its guard', async () => {
    assert.deepEqual(await undone(42, [stamp(50, { labels: {} })]), ['ConfigMap cozy-system/cozystack-version']);
    assert.deepEqual(await undone(42, [stamp(50)]), []);
  });

  it('43 changes the owner and pins in one write', async () => {
    const after = async (owner) =>
      (await plan(43, [object('Cluster', 'a/seaweedfs-db', renderedBy(`a/${owner}`))])).patches['seaweedfs-db'];
    assert.deepEqual(await after('my-system-system'), {
      metadata: { annotations: { ...KEEP, 'meta.helm.sh/release-name': 'my-system-db' } },
    });
    assert.deepEqual(await after('s3-db'), { metadata: { annotations: KEEP } });
    assert.equal(await after('-system'), undefined);
  });

  it('53 is undone for an unpinned database only while its old release still lists it', async () => {
    const database = object('Cluster', 'a/seaweedfs-db', renderedBy('a/s3-db'));
    const revision = (kind) =>
      helmRevision('a/s3-system', 3, 'deployed', {
        manifest: `---\nkind: ${kind}\nmetadata: {name: "seaweedfs-db"}\n`,
      });
    assert.deepEqual(await undone(53, [database, revision('Cluster')]), ['Cluster a/seaweedfs-db']);
    assert.deepEqual(await undone(53, [database, revision('Secret')]), []);
    await assert.rejects(
      undone(53, [database, { ...revision('Cluster'), data: { release: 'AAAA' } }]),
      /cannot be decoded/,
    );
  });

  it('44 leaves the controller while a release needs it', async () => {
    const controller = deployment('cozy-fluxcd/flux-tenants');
    const dependant = object('HelmRelease', 'a/b', { labels: { 'sharding.fluxcd.io/key': 'tenants' } });
    assert.deepEqual((await plan(44, [controller])).lines, ['delete Deployment cozy-fluxcd/flux-tenants']);
    const { lines, warned } = await plan(44, [controller, dependant]);
    assert.deepEqual([lines, warned], [[], ['Deployment cozy-fluxcd/flux-tenants']]);
  });

  it('45 pins only what Helm manages', async () => {
    const { lines } = await plan(45, [
      object('KubeadmConfig', 'a/capi'),
      object('KubeadmConfig', 'a/helm', renderedBy('a/c')),
    ]);
    assert.deepEqual(lines, ['update KubeadmConfig a/helm']);
  });

  it("46 moves v1.30 on, then drops upstream's list, which alone is no finding", async () => {
    const noted = stamp(46, { annotations: { 'cozystack.io/migration-46-failed-tenants': 'a' } });
    const clusters = [
      app('Kubernetes', 'a/kubernetes-old', { version: 'v1.30' }),
      app('Kubernetes', 'a/odd', { version: 'v1.30' }),
    ];
    const { lines, warned } = await plan(46, [noted, ...clusters]);
    assert.deepEqual(lines, ['update HelmRelease a/kubernetes-old', 'update ConfigMap cozy-system/cozystack-version']);
    assert.deepEqual(warned, ['HelmRelease a/odd']);
    assert.deepEqual(await undone(46, [noted]), []);
  });

  it('47 adds md0 only to a map of groups that lacks the key', async () => {
    const given = { empty: {}, other: { gpu: {} }, nulled: { md0: null }, list: [], absent: undefined };
    const { patches } = await plan(
      47,
      Object.entries(given).map(([name, nodeGroups]) => app('Kubernetes', `a/kubernetes-${name}`, { nodeGroups })),
    );
    assert.deepEqual(Object.keys(patches), ['kubernetes-empty', 'kubernetes-other']);
    assert.deepEqual(patches['kubernetes-empty'].spec.values.nodeGroups.md0.kubelet, {});
  });

  it('48 gives a volume to the keeper with the longest name in its namespace', async () => {
    const { patches } = await plan(48, [
      ...['a/ch', 'a/ch-big-keeper'].map((place) => object('ClickHouseKeeperInstallation', place)),
      ...['a/default-chk-ch-big-keeper-0', 'b/default-chk-ch-0'].map((place) => volumeClaim(place)),
    ]);
    assert.deepEqual(patches, { 'default-chk-ch-big-keeper-0': labels({ 'app.kubernetes.io/instance': 'ch-big' }) });
  });

  it("49 names a tenant's ancestors", async () => {
    const { patches, warned } = await plan(
      49,
      ['tenant-a-b', 'tenant-root', 'tenant-x--y', 'tenants'].map((name) => object('Namespace', name)),
    );
    const lineage = ['root', 'a', 'a-b'].map((name) => [`tenant.cozystack.io/tenant-${name}`, '']);
    assert.deepEqual(patches, { 'tenant-a-b': labels(Object.fromEntries(lineage)) });
    assert.deepEqual(warned, ['Namespace tenant-x--y']);
  });

  it("51 matches a cluster's name literally, and passes over users' own", async () => {
    const label = { 'apps.cozystack.io/application.name': 'mon' };
    const { patches } = await plan(51, [
      object('VMCluster', 'a/x.y', { spec: { managedMetadata: { labels: label } } }),
      object('VLCluster', 'a/own'),
      ...['db-vmstorage-x.y-10', 'db-vmstorage-xzy-0', 'db-vmselect-x.y-old', 'db-vlstorage-own-0'].map((name) =>
        volumeClaim(`a/${name}`),
      ),
    ]);
    assert.deepEqual(patches, { 'db-vmstorage-x.y-10': labels(label) });
  });

  it('52 never deletes the new Deployment', async () => {
    assert.equal((await plan(52, [linstorAdmission()])).changes.length, 1);
    assert.deepEqual((await plan(52, [linstorAdmission('linstor-scheduler-admission')])).changes, []);
  });

  it('54 labels and pins in one write, and late never pins what the new operator has seen', async () => {
    const group = { 'redis-failover.freshworks.com/operator-group': 'cozystack' };
    const given = [
      object('RedisFailover', 'a/old', { spec: { redis: { image: 'redis:8' } } }),
      object('RedisFailover', 'a/seen', { labels: group }),
    ];
    const late = await plan(54, given, { command: 'repair' });
    assert.deepEqual(late.patches, { old: { ...labels(group), spec: { sentinel: { image: 'redis:6.2.6-alpine' } } } });
    assert.equal((await plan(54, given)).changes.length, 2);
  });

  it('55 suspends, drops the finalizers and only then deletes', async () => {
    const steps = async (release) => (await plan(55, [release])).changes.map(({ action, patch }) => patch ?? action);
    const [suspend, release] = [{ spec: { suspend: true } }, { metadata: { finalizers: null } }];
    assert.deepEqual(await steps(fluxAddon('a/any')), [suspend, release, 'delete']);
    assert.deepEqual(await steps(DELETING(fluxAddon('a/any'))), [suspend, release]);
  });
});
