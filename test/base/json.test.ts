import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseJson, stringifyJson } from '../../src/lib/base/json.ts';
import { toJson, toYaml } from '../../src/lib/cli/serialize.ts';

describe('JSON', () => {
  it('keeps an integer beyond 2^53 wherever it stands, and all that is beside it', () => {
    const long = fc.tuple(fc.bigInt(2n ** 53n, 2n ** 64n), fc.constantFrom(1n, -1n)).map(([size, sign]) => size * sign);
    fc.assert(
      fc.property(long, fc.json(), fc.constantFrom(undefined, 2), (integer, text, indent) => {
        const beside = parseJson(JSON.stringify(JSON.parse(text)));
        for (const value of [integer, [integer, beside], { beside, integer }])
          assert.deepEqual(parseJson(stringifyJson(value, indent)), value);
      }),
    );
  });

  it('reads the rest of such a text as JSON.parse does', () => {
    const rest = '{"__proto__":{"a":1},"isLosslessNumber":true,"s":"9007199254740993,","f":0.30000000000000004}';
    const text = `[9007199254740993,9007199254740991,${rest}]`;
    assert.deepEqual(parseJson(text), [9007199254740993n, 9007199254740991, JSON.parse(rest)]);
    assert.equal(stringifyJson(parseJson(text)), text);
    assert.deepEqual(parseJson('{"a":1,"a":9007199254740993}'), { a: 9007199254740993n });
    assert.equal(parseJson('[9007199254740993,'), undefined);
  });

  it('is printed with every digit', () => {
    for (const print of [toJson, toYaml]) assert.match(print({ bytes: 9007199254740993n }), /: 9007199254740993\n/);
  });
});
