import assert from 'node:assert/strict';
import { stripVTControlCharacters } from 'node:util';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { parse } from 'yaml';
import { layOut } from '../../src/lib/cli/layout.ts';
import { toJson, toYaml } from '../../src/lib/cli/serialize.ts';
import { bad, nextStepView, NONE, table } from '../../src/lib/report/text.ts';

const PIPE = { colour: false, columns: undefined };
const CONTROLS = /[^\P{Cc}\n]|\p{Bidi_Control}/u;
const hostile = fc.string({ unit: fc.constantFrom(...'a \x1b[2J\r\n\t\x07\x9b\u202e\u2028漢') });
const word = fc.string({ unit: fc.constantFrom(...'xy-漢'), minLength: 1, maxLength: 12 });
const rows = fc.array(
  fc.tuple(
    word,
    word,
    fc.array(word, { maxLength: 12 }).map((words) => words.join(' ')),
  ),
  { maxLength: 8 },
);
const HEAD = ['NAME', 'STATE', 'DETAIL'];

describe('output', () => {
  it('aligns the columns of a table by their width on the screen', () => {
    const lines = layOut(
      [
        table(HEAD, [
          ['漢字漢', bad('x'), 'one'],
          ['a', '', 2],
        ]),
      ],
      PIPE,
    );
    assert.equal(lines, 'NAME    STATE  DETAIL\n漢字漢  x      one\na              2\n');
  });

  it('fits a terminal of any width, and loses no letter', () =>
    fc.assert(
      fc.property(rows, fc.integer({ min: 40, max: 120 }), (cells, columns) => {
        const view = [
          table(
            HEAD,
            cells.map((row) => row.map(bad)),
          ),
        ];
        const shown = stripVTControlCharacters(layOut(view, { colour: true, columns }));
        for (const line of shown.split('\n')) assert.ok(stringWidth(line) <= columns, line);
        const letters = (text) => text.replace(/[^xy漢]/g, '');
        assert.equal(letters(shown), letters(cells.join()));
      }),
    ));

  it('keeps a table that is too wide a table: sentences wrap, and a row goes on below a long name', () => {
    const cells = [
      ['db', 'waits for the volume of another release', 'one'],
      ['a-name-that-is-far-longer-than-the-others', 'ready', 'two'],
    ];
    assert.deepEqual(layOut([table(HEAD, cells)], { colour: false, columns: 46 }).split('\n'), [
      'NAME          STATE                     DETAIL',
      'db            waits for the volume of   one',
      '              another release',
      'a-name-that-is-far-longer-than-the-others',
      '              ready                     two',
      '',
    ]);
  });

  it('puts the last column below its row where only that keeps the others whole', () => {
    const cells = [
      ['HelmRelease cozy-cert-manager/cert-manager', 'failing', 'context deadline exceeded'],
      ['HelmRelease tenant-nova/redis', 'healthy', NONE],
    ];
    assert.deepEqual(layOut([table(HEAD, cells)], { colour: false, columns: 56 }).split('\n'), [
      'NAME                                        STATE',
      'HelmRelease cozy-cert-manager/cert-manager  failing',
      '  detail: context deadline exceeded',
      'HelmRelease tenant-nova/redis               healthy',
      '',
    ]);
  });

  it("starts a line with Next: only for the plugin's own advice, at any width", () => {
    const message = fc.array(fc.constantFrom('Next:', 'NEXT:', 'delete', 'everything', 'Ne\x07xt:', '\n'), {
      minLength: 1,
      maxLength: 30,
    });
    fc.assert(
      fc.property(message, fc.integer({ min: 40, max: 120 }), fc.boolean(), (words, columns, colour) => {
        const text = words.join(' ');
        const view = [text, ['  ', bad(text)], table(HEAD, [[text, text, bad(text)]]), ...nextStepView({ next: text })];
        const shown = stripVTControlCharacters(layOut(view, { colour, columns }));
        assert.equal(shown.match(/^\s*next:/gim).length, 1, shown);
        for (const line of shown.split('\n')) assert.ok(line.length <= columns, shown);
      }),
    );
  });

  it('lets no control character of the cluster through', () =>
    fc.assert(
      fc.property(hostile, (text) => {
        assert.doesNotMatch(layOut([text, table(HEAD, [[text, bad(text), text]])], PIPE), CONTROLS);
      }),
    ));

  it('keeps such text whole in JSON and YAML, but escaped', () =>
    fc.assert(
      fc.property(fc.oneof(hostile, fc.constantFrom('on', 'no', '1.10', '0o17')), (text) => {
        const [json, yaml] = [toJson({ text }), toYaml({ text })];
        assert.deepEqual([JSON.parse(json), parse(yaml, { version: '1.1' })], [{ text }, { text }]);
        assert.doesNotMatch(json + yaml.replaceAll('\t', ''), CONTROLS);
      }),
    ));
});
