import assert from 'node:assert/strict';
import fc from 'fast-check';
import { HelmRelease } from '../../src/lib/cozystack/kinds.ts';
import { find } from '../../src/lib/kube/reader.ts';
import { applyPatch, effectivePatch, fieldChanges, patchBetween, STORED_NULL } from '../../src/lib/kube/merge-patch.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';
import { app } from '../support/objects.ts';

const key = fc.constantFrom('a', 'b', 'constructor');
const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(1), { maxLength: 2 }));
const mapOf = (value) => fc.dictionary(key, value, { maxKeys: 3, noNullPrototype: true });
const nested = (leaves) => mapOf(fc.oneof(leaves, mapOf(fc.oneof(leaves, mapOf(leaves)))));
const [document, patch] = [nested(leaf), nested(fc.option(leaf))];

describe('merge patches', () => {
  it('turn any object into any other, nulls included', () =>
    fc.assert(
      fc.property(patch, patch, (before, after) => {
        assert.deepEqual(applyPatch(before, patchBetween(before, after)), after);
      }),
    ));

  it('have nothing left to do once applied', () =>
    fc.assert(
      fc.property(document, patch, (target, wanted) => {
        assert.equal(effectivePatch(applyPatch(target, effectivePatch(target, wanted) ?? {}), wanted), undefined);
      }),
    ));

  it('do the same without the parts that change nothing', () =>
    fc.assert(
      fc.property(document, document, (target, wanted) => {
        assert.deepEqual(applyPatch(target, effectivePatch(target, wanted) ?? {}), applyPatch(target, wanted));
      }),
    ));

  it('take `__proto__` for a key like any other', () => {
    const [target, wanted] = ['{"__proto__":{"a":1}}', '{"__proto__":{"a":1,"b":2}}'].map((text) => JSON.parse(text));
    const effective = effectivePatch(target, wanted);
    assert.equal(JSON.stringify(effective), '{"__proto__":{"b":2}}');
    assert.deepEqual(applyPatch(target, effective), wanted);
  });

  it('show what a new map replaces', () => {
    for (const before of [null, 'text', ['item']])
      assert.deepEqual(fieldChanges({ a: before }, { a: { b: 1 } }), [{ path: ['a'], before, after: { b: 1 } }]);
  });

  it('make no map just to remove a key from it', () => {
    assert.equal(effectivePatch({}, { metadata: { labels: { a: null } } }), undefined);
  });
});

describe('a patch on the API server', () => {
  const sandbox = useSandbox();
  const BESIDE = { unset: null, empty: {}, bytes: 2n ** 53n + 1n, list: [null, { unset: null }] };
  const setValues = (values) => ({ spec: { values } });
  let writer, release;

  beforeEach(async () => {
    await sandbox.reset([app('Kafka', 'tenant-a/bus', { pools: [] })]);
    const cluster = await connect(sandbox);
    writer = cluster.writer;
    const found = await find(cluster.reader, HelmRelease, { namespace: 'tenant-a', name: 'bus' });
    release = await writer.patch(found, setValues(patchBetween({}, BESIDE)));
  });

  it('would lose the nulls in its lists if it went as a merge patch', async () => {
    await sandbox.store.patch('HelmRelease tenant-a/bus', setValues({ pools: [{ limits: null, size: 1 }] }));
    assert.deepEqual((await sandbox.store.get('HelmRelease tenant-a/bus')).spec.values.pools, [{ size: 1 }]);
  });

  it('stores nulls, empty maps and long integers, and keeps those beside it', async () => {
    for (const pools of [[BESIDE], [{ bytes: BESIDE.bytes, empty: {} }], STORED_NULL]) {
      release = await writer.patch(release, setValues({ pools }));
      assert.deepEqual(release.spec.values, { ...BESIDE, pools: pools === STORED_NULL ? null : pools });
    }
  });

  it('is a conflict, in either form, once what it names has gone', async () => {
    await sandbox.store.patch('HelmRelease tenant-a/bus', setValues(null));
    for (const pools of [[BESIDE], [1]])
      await assert.rejects(writer.patch(release, setValues({ pools })), (error) => error.saysOutdated('bus'));
  });
});
