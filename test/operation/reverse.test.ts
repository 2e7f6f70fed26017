import assert from 'node:assert/strict';
import fc from 'fast-check';
import { applyPatch, patchBetween } from '../../src/lib/kube/merge-patch.ts';
import { editOf } from '../../src/lib/operation/fields.ts';
import { reverseUpdate } from '../../src/lib/operation/record/reverse.ts';
import { judgeReply } from '../../src/lib/operation/reply.ts';

const withSpec = (spec) => ({ kind: 'Widget', apiVersion: 'example/v1', metadata: { name: 'w', uid: 'u' }, spec });
const editBetween = (from, to) => editOf({ object: withSpec(from), patch: { spec: patchBetween(from, to) } });

function undo(from, to, now = to) {
  const { changes = [], blockers } = reverseUpdate(editBetween(from, to), withSpec(now), 'undo');
  return blockers?.[0].message ?? changes.reduce((object, { patch }) => applyPatch(object, patch), withSpec(now)).spec;
}

const { map } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 0, 1, '', 'x', 2n ** 60n),
    fc.array(tie('value'), { maxLength: 2 }),
    tie('map'),
  ),
  map: fc.dictionary(fc.constantFrom('a', 'b', 'c/d'), tie('value'), { noNullPrototype: true }),
}));

describe('taking an update back', () => {
  it('gives back exactly what was there, and then has nothing more to do', () => {
    fc.assert(
      fc.property(map, map, (from, to) => {
        assert.deepEqual(undo(from, to), from);
        assert.deepEqual(undo(from, to, from), from);
      }),
      { numRuns: 500 },
    );
  });

  it('leaves what others have changed beside it, in a list too', () => {
    const users = (preset, password) => ({ users: [{ preset, password }] });
    assert.deepEqual(undo(users('nano', 'a'), users('t1.nano', 'a'), users('t1.nano', 'b')), users('nano', 'b'));
    assert.deepEqual(undo({}, { labels: { ours: '1' } }, { labels: { ours: '1', theirs: '2' } }), {
      labels: { theirs: '2' },
    });
  });

  it('refuses a third value, and an item of a list that has grown', () => {
    assert.equal(undo({ a: 1 }, { a: 2 }, { a: 3 }), 'spec.a has been changed since');
    assert.equal(undo({ list: [1] }, { list: [2] }, { list: [2, 2] }), 'spec.list[0] has been changed since');
  });
});

describe('the reply to an update', () => {
  const undone = (from, to, stored) =>
    judgeReply(editBetween(from, to), withSpec(stored)).undone.map((path) => path.join('.'));

  it("may have the server's defaults, its own spelling, and additions", () => {
    const stored = { cpu: '1', ports: [{ port: 80, protocol: 'TCP' }, { port: 81 }], replicas: 1 };
    assert.deepEqual(undone({ replicas: 3 }, { cpu: '1000m', ports: [{ port: 80 }], paused: false }, stored), []);
  });

  it('must have every value that was set, and none that was removed', () => {
    const from = { old: 'x', finalizers: ['ours', 'theirs'] };
    assert.deepEqual(undone(from, { finalizers: ['theirs'], pin: 'keep' }, from), [
      'spec.old',
      'spec.finalizers',
      'spec.pin',
    ]);
  });
});
