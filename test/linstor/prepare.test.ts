import assert from 'node:assert/strict';
import { eventually } from '../support/eventually.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';
import { sweep } from '../support/sweep.ts';
import { openTerminal } from '../support/tmux.ts';
import { install, nodeRow, poolRow, replied } from './world.ts';

const NODES = ['n1', 'n2', 'n3'];
const PREPARE = 'linstor prepare --device /dev/sdb';

describe('linstor prepare', () => {
  const sandbox = useSandbox();
  const creates = () => sandbox.kubelet.lines.flatMap((line) => line.split('create-device-pool ').slice(1)).sort();
  const results = ({ pools }) => pools.map(({ result }) => result);
  const assertUntouched = () => assert.deepEqual([creates(), sandbox.proxy.writes], [[], []]);

  it('creates the missing pools at once, then the classes, then MetalLB when it comes; and nothing twice', async () => {
    const objects = [object('Namespace', 'cozy-metallb')];
    const linstor = await install(sandbox, NODES, {
      objects,
      pools: [poolRow('n1', 'fast', { provider_kind: 'LVM' })],
    });
    linstor.blank = { n2: ['/dev/sdb'], n3: ['/dev/sdc'] };
    sandbox.kubelet.answer(/create-device-pool/, async (call) => {
      await eventually('both creates', () => creates().length === 2);
      return linstor.create(call);
    });
    const flags = '--device n3=/dev/sdc --pool fast --provider lvm --metallb-addresses 192.0.2.0/28 --concurrency 1';
    const running = sandbox.cozy(`${PREPARE} ${flags} --yes -o json`);
    await eventually('the classes', () => sandbox.store.get('StorageClass replicated'));
    await sandbox.store.serve('IPAddressPool', 'L2Advertisement');
    const { json } = await running;

    assert.deepEqual(results(json), ['exists', 'created', 'created']);
    assert.deepEqual(creates(), [
      'lvm n2 /dev/sdb --pool-name fast --storage-pool fast',
      'lvm n3 /dev/sdc --pool-name fast --storage-pool fast',
    ]);
    assert.deepEqual(
      json.changes.map((change) => change.object.split(' ')[0]),
      ['StorageClass', 'StorageClass', 'IPAddressPool', 'L2Advertisement'],
    );
    const { parameters } = await sandbox.store.get('StorageClass replicated');
    assert.equal(parameters['linstor.csi.linbit.com/storagePool'], 'fast');
    assert.equal(parameters['linstor.csi.linbit.com/autoPlace'], '3');
    assert.equal(parameters['property.linstor.csi.linbit.com/DrbdOptions/Resource/on-no-quorum'], 'suspend-io');
    const { spec } = await sandbox.store.get('IPAddressPool cozy-metallb/cozystack');
    assert.deepEqual(spec, { addresses: ['192.0.2.0/28'], autoAssign: true, avoidBuggyIPs: false });

    const again = await sandbox.cozy(`${PREPARE} ${flags.replace('/28', '/27')} -o json`);
    assert.deepEqual([again.json.changes, creates().length], [[], 2]);
    assert.deepEqual(
      again.json.warnings.map((warning) => `${warning.reason} ${warning.object}`),
      ['differs IPAddressPool cozy-metallb/cozystack'],
    );
  });

  it('touches nothing in a dry run, or without --yes', async () => {
    await install(sandbox, NODES);
    const { json } = await sandbox.cozy(`${PREPARE} --dry-run -o json`);
    assert.deepEqual([results(json), json.changes.length], [['planned', 'planned', 'planned'], 2]);
    await sandbox.cozy(PREPARE, { exit: 2 });
    assertUntouched();
  });

  it('refuses with every cause, and --wipe lifts only that of the disks', async () => {
    const objects = [object('StorageClass', 'local', { provisioner: 'example.com/path' })];
    await install(sandbox, NODES, { objects, blank: { n1: ['/dev/sdb'] } });
    const { stderr } = await sandbox.cozy(`${PREPARE} --yes`, { exit: 1 });
    assert.match(stderr, /Node n2: .*not a blank disk.*\n.*Node n3: .*\n.*StorageClass local: its provisioner/);
    const { json } = await sandbox.cozy(`${PREPARE} --wipe --dry-run -o json`, { exit: 3 });
    assert.deepEqual(
      json.blockers.map(({ reason }) => reason),
      ['class-conflict'],
    );
    assertUntouched();
  });

  it('builds on no lost pool, and asks no node for a provider that it lacks', async () => {
    const lacking = { storage_providers: ['ZFS'], unsupported_providers: { ZFS_THIN: ['no kernel module'] } };
    await install(sandbox, NODES, {
      nodes: [{ ...nodeRow('n1'), ...lacking }, { ...nodeRow('n2'), ...lacking }, nodeRow('n3')],
      pools: [poolRow('n1', 'data', { total_capacity: 0 })],
    });
    const { json } = await sandbox.cozy(`${PREPARE} --provider zfsthin --wipe --yes -o json`, { exit: 1 });
    assert.deepEqual(
      json.blockers.map(({ reason, object: id }) => `${reason} ${id}`),
      ['pool-lost Node n1', 'unsupported-provider Node n2'],
    );
    assert.match(json.blockers[1].message, /no kernel module/);
    assertUntouched();
  });

  it('takes no failed list for an empty one', async () => {
    await install(sandbox, NODES);
    sandbox.kubelet.answer(/storage-pool list/, replied('error', 'The database is locked'));
    assert.match((await sandbox.cozy(`${PREPARE} --wipe --yes`, { exit: 1 })).stderr, /The database is locked/);
    assertUntouched();
  });

  it('refuses a name that the client would take for an option, before any request', async () => {
    await install(sandbox, NODES);
    assert.match((await sandbox.cozy(`${PREPARE} --pool=-f --yes`, { exit: 2 })).stderr, /--pool/);
    assert.deepEqual(sandbox.proxy.lines, []);
  });

  it('reports every failed pool, sends none twice, and creates no class', async () => {
    await install(sandbox, NODES);
    sandbox.kubelet.answer(/create-device-pool zfs n1/, replied('error', 'The disk is in use'));
    sandbox.kubelet.answer(/create-device-pool zfs n3/, { end: 'cut' });
    const { json, stderr } = await sandbox.cozy(`${PREPARE} --yes --retries 4 -o json`, { exit: 1 });
    assert.deepEqual(results(json), ['failed', 'created', 'failed']);
    assert.match(stderr, /n1 \(\/dev\/sdb\): The disk is in use\n.*n3 .*without an exit status; it may have worked/);
    assert.match(stderr, /zpool set failmode=continue data\n/);
    assert.match(stderr, / -- linstor storage-pool create zfs n1 data data\n/);
    assert.doesNotMatch(stderr, /--wipe|satellite\.n[13]/);
    assert.deepEqual([creates().length, sandbox.proxy.writes], [3, []]);
  });

  it('believes a success only when the pool is listed', async () => {
    await install(sandbox, NODES);
    sandbox.kubelet.answer(/create-device-pool zfs n2/, replied('success', 'Done'));
    const { json } = await sandbox.cozy(`${PREPARE} --yes -o json`, { exit: 1 });
    assert.deepEqual([results(json), sandbox.proxy.writes], [['created', 'failed', 'created'], []]);
  });

  it('makes no second default class if one appears while the pools are made', async () => {
    const linstor = await install(sandbox, ['n1']);
    const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
    sandbox.kubelet.answer(/create-device-pool/, async (call) => {
      await sandbox.store.create(object('StorageClass', 'nfs', { annotations, provisioner: 'example.com/nfs' }));
      return linstor.create(call);
    });
    await sandbox.cozy(`${PREPARE} --yes`);
    assert.equal((await sandbox.store.get('StorageClass local')).metadata.annotations, undefined);
  });

  it('says what is in doubt after an interrupt, and a second run finishes the work', async () => {
    const linstor = await install(sandbox, ['n1']);
    const running = sandbox.cozy(`${PREPARE} --yes -o json`, { exit: 130 });
    sandbox.kubelet.answer(/create-device-pool/, (call) => {
      running.child.kill('SIGINT');
      return { ...linstor.create(call), end: 'hang' };
    });
    assert.equal((await running).json.pools[0].error, 'interrupted; it may have worked');
    const { json } = await sandbox.cozy(`${PREPARE} --yes -o json`);
    assert.deepEqual([results(json), json.changes.length, creates().length], [['exists'], 2, 1]);
  });

  it('ends in the same state after a failure, a lost reply or a kill at a StorageClass', async () => {
    const setUp = () => install(sandbox, ['n1']);
    assert.equal(await sweep(sandbox, { setUp, command: `${PREPARE} --yes`, only: /^(GET|POST) .*storageclasses/ }), 4);
  });

  it('looks at the disks again after the prompt', async () => {
    const linstor = await install(sandbox, NODES);
    const terminal = openTerminal(sandbox, `kubectl cozy ${PREPARE}`);
    try {
      await terminal.shows(/Overwrite 3 disks and create 3 pools and 2 objects\?/);
      linstor.blank.n2 = [];
      terminal.press('y', 'Enter');
      assert.match(await terminal.shows(/\[exit 1\]/), /Node n2: \/dev\/sdb is not a blank disk/);
      assertUntouched();
    } finally {
      terminal.close();
    }
  });
});
