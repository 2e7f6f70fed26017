import assert from 'node:assert/strict';
import fc from 'fast-check';
import { applyPatch, effectivePatch, patchBetween } from '../../src/lib/kube/merge-patch.ts';

const key = fc.constantFrom('a', 'b', 'constructor');
const leaf = fc.oneof(fc.nat(2), fc.array(fc.nat(1), { maxLength: 2 }));
const mapOf = (value) => fc.dictionary(key, value, { maxKeys: 3, noNullPrototype: true });
const nested = (leaves) => mapOf(fc.oneof(leaves, mapOf(fc.oneof(leaves, mapOf(leaves)))));
const [document, patch] = [nested(leaf), nested(fc.option(leaf))];

describe('merge patches', () => {
  it('turn any object into any other', () =>
    fc.assert(
      fc.property(document, document, (before, after) => {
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

  it('make no map just to remove a key from it', () => {
    assert.equal(effectivePatch({}, { metadata: { labels: { a: null } } }), undefined);
  });
});
