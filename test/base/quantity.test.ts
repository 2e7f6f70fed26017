import assert from 'node:assert/strict';
import fc from 'fast-check';
import {
  addQuantities,
  compareQuantities,
  decimalString,
  parseQuantity,
  readableQuantity,
  subtractQuantities,
} from '../../src/lib/base/quantity.ts';

const SUFFIXES = ['', 'n', 'u', 'm', 'k', 'M', 'G', 'E', 'Ki', 'Gi', 'Ei', 'e3', 'E-7'];
const quantity = fc
  .tuple(fc.bigInt(-(10n ** 20n), 10n ** 20n), fc.constantFrom('', '.5', '.001'), fc.constantFrom(...SUFFIXES))
  .map((parts) => parseQuantity(parts.join('')));

describe('quantities', () => {
  it('reads every notation exactly', () => {
    const expected = [
      ['250m', '0.25'],
      ['1n', '0.000000001'],
      ['+.5', '0.5'],
      ['5.', '5'],
      ['0.000', '0'],
      ['-1.5Ki', '-1536'],
      ['2k', '2000'],
      ['1.5e3', '1500'],
      ['12E-1', '1.2'],
      ['1E', '1000000000000000000'],
      ['7Ei', '8070450532247928832'],
      ['9007199254740993', '9007199254740993'],
      [3, '3'],
      [0.1, '0.1'],
    ];
    assert.deepEqual(
      expected.map(([text]) => [text, decimalString(parseQuantity(text))]),
      expected,
    );
  });

  it('refuses what is no quantity, what JSON has rounded, and what is too long to write out', () => {
    for (const value of [
      '',
      '.',
      'Gi',
      '1K',
      '1 Gi',
      '1gi',
      '1e',
      '1e1.5',
      '1e999999999',
      2 ** 53,
      NaN,
      null,
      true,
      {},
    ]) {
      assert.equal(parseQuantity(value), undefined, String(value));
    }
  });

  it('adds and compares where a double would be off', () => {
    assert.equal(decimalString(addQuantities(parseQuantity('100m'), parseQuantity('200m'))), '0.3');
    assert.equal(
      decimalString(addQuantities(parseQuantity('1Ei'), parseQuantity('1n'))),
      '1152921504606846976.000000001',
    );
    assert.equal(compareQuantities(parseQuantity('9007199254740993'), parseQuantity('9007199254740992')), 1);
    assert.equal(compareQuantities(parseQuantity('1G'), parseQuantity('1Gi')), -1);
    assert.equal(compareQuantities(parseQuantity('1024Mi'), parseQuantity('1Gi')), 0);
  });

  it('marks a readable form that is rounded', () => {
    const shown = ['10240Mi', '1536Gi', '5G', '250m', '1000', '10000Mi', '-10000Mi'].map((text) =>
      readableQuantity(parseQuantity(text)),
    );
    assert.deepEqual(shown, ['10Gi', '1.5Ti', '5G', '0.25', '1000', '~9.77Gi', '~-9.77Gi']);
  });

  it('loses nothing in a sum, in its decimal form, or in a readable form that is not marked', () => {
    fc.assert(
      fc.property(quantity, quantity, (a, b) => {
        assert.deepEqual(subtractQuantities(addQuantities(a, b), b), a);
        assert.deepEqual(parseQuantity(decimalString(a)), a);
        if (!readableQuantity(a).startsWith('~')) assert.deepEqual(parseQuantity(readableQuantity(a)), a);
      }),
    );
  });
});
