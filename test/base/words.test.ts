import assert from 'node:assert/strict';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { shorten } from '../../src/lib/base/words.ts';

describe('a shortened text', () => {
  it('does not end in half a character', () => assert.equal(shorten('ab😀cd', 4), 'ab…'));

  it('does not keep its original in memory', () => {
    setFlagsFromString('--expose-gc');
    const heapUsed = () => (runInNewContext('gc')(), process.memoryUsage().heapUsed);
    const before = heapUsed();
    const kept = Array.from({ length: 16 }, (_, index) => shorten(`${index} `.repeat(2 ** 21).toUpperCase(), 200));
    assert.ok(heapUsed() - before < 2 ** 24);
    assert.equal(kept[15].length, 200);
  });
});
