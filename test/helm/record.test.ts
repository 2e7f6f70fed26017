import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { decodeChunked } from '../../src/lib/helm/chunks.ts';
import { helmDetails, utcTime } from '../../src/lib/helm/details.ts';
import { CorruptRecord, decodeHelmSecret } from '../../src/lib/helm/record.ts';
import { object } from '../support/objects.ts';

const MARK = 'never-to-be-printed';
const LIMIT = 64 * 1024;
const secret = (name, data) => object('Secret', `shop/${name}`, { data });
const helmSecret = (bytes) => secret('record', { release: btoa(bytes.toString('base64')) });

function viaChunks(bytes, maxBytes = LIMIT) {
  const size = Math.ceil(bytes.length / 4);
  const [chunk, ...rest] = [0, 1, 2, 3].map((n) => bytes.subarray(n * size, (n + 1) * size).toString('base64'));
  const names = rest.filter(Boolean).map((_, index) => `${index}`);
  const index = secret('record', { chunk, extraChunks: btoa(JSON.stringify(names)) });
  return decodeChunked(index, async (name) => secret(name, { chunk: rest[name] }), maxBytes);
}

const DECODERS = {
  "Helm's decoder": async (bytes, maxBytes = LIMIT) => decodeHelmSecret(helmSecret(bytes), maxBytes),
  'the decoder of chunks': viaChunks,
};

const refused = (decoding, cause = /./) =>
  assert.rejects(decoding, (error) => {
    assert.ok(error instanceof CorruptRecord, error);
    assert.match(error.message, /^Secret shop\/record cannot be decoded: [\w .']+$/);
    assert.match(error.message, cause);
    return !error.message.includes(MARK);
  });

const json = fc.json({ maxDepth: 3 }).map((values) => Buffer.from(`{"mark":"${MARK}","config":${values}}`));
const stored = fc.tuple(json, fc.boolean()).map(([text, zipped]) => ({ text, bytes: zipped ? gzipSync(text) : text }));
const holds = (...parts) => fc.assert(fc.asyncProperty(...parts));

for (const [name, decode] of Object.entries(DECODERS)) {
  describe(name, () => {
    it('gives back what was stored', () =>
      holds(stored, async ({ text, bytes }) => assert.deepEqual(await decode(bytes), JSON.parse(text))));

    it('refuses a record that was cut', () =>
      holds(stored, fc.nat(), ({ bytes }, at) => refused(decode(bytes.subarray(0, at % bytes.length)))));

    it('refuses a record that was padded', () => {
      const padding = fc.oneof(
        fc.uint8Array({ minLength: 1 }),
        fc.nat(99).map((n) => new Uint8Array(n + 1)),
      );
      return holds(json, padding, (text, extra) => refused(decode(Buffer.concat([gzipSync(text), extra]))));
    });

    it('refuses, without quoting it, what is not JSON', () =>
      holds(fc.string(), (rest) => refused(decode(gzipSync(`{"password": ${MARK}${rest}`)), /not a JSON object/)));

    it('takes a record at the limit, and refuses one that inflates past it', () =>
      holds(fc.integer({ min: 100, max: LIMIT }), fc.integer({ min: 1, max: 500_000 }), async (limit, excess) => {
        const ofSize = (size) => gzipSync('{}'.padEnd(size));
        assert.deepEqual(await decode(ofSize(limit), limit), {});
        await refused(decode(ofSize(limit + excess), limit), /larger than the limit/);
      }));
  });
}

describe('hostile and odd records', () => {
  it('stay within bounded memory', () => {
    // In a process of its own, to read its peak: 2 GiB of spaces, then 10 million objects that fit the limit.
    const script = `
      import { gzipSync } from 'node:zlib';
      import { parseRecord } from ${JSON.stringify(new URL('../../src/lib/helm/record.ts', import.meta.url))};
      const repeated = (text, times) => Array(times).fill(gzipSync(text.repeat(2 ** 20)));
      const bombs = [repeated(' ', 2048), [gzipSync('{"a":['), ...repeated('{},', 10), gzipSync('{}]}')]];
      const before = process.resourceUsage().maxRSS;
      for (const bomb of bombs) try { parseRecord('it', Buffer.concat(bomb), 2 ** 25); } catch (e) { console.log(e.message); }
      console.log((process.resourceUsage().maxRSS - before) / 1024);`;
    const args = ['--import', 'tsx', '--input-type=module', '--eval', script];
    const [first, second, grownMiB] = spawnSync(process.execPath, args, { encoding: 'utf8' }).stdout.split('\n');
    assert.match(first, /larger than the limit/);
    assert.match(second, /JSON values/);
    assert.ok(Number(grownMiB) < 200, `grew by ${grownMiB} MiB`);
  });

  it('may have any number of commas in a manifest', () => {
    const manifest = '",'.repeat(2_100_000);
    assert.ok(decodeHelmSecret(helmSecret(gzipSync(JSON.stringify({ manifest })))).manifest === manifest);
  });

  it('stop being fetched once their chunks pass the limit', async () => {
    const names = Array.from({ length: 500 }, (_, index) => `c${index}`);
    const chunk = Buffer.alloc(LIMIT / 4).toString('base64');
    let fetches = 0;
    const fetchChunk = async (name) => (fetches++, secret(name, { chunk }));
    const index = secret('record', { chunk, extraChunks: btoa(JSON.stringify(names)) });
    await refused(decodeChunked(index, fetchChunk, LIMIT), /larger than the limit/);
    assert.equal(fetches, 4);
  });

  it('are refused for an index that names no Secrets', async () => {
    for (const list of [`{"a": "${MARK}"}`, `["../${MARK}"]`, '[1]', MARK]) {
      const index = secret('record', { chunk: btoa('{}'), extraChunks: btoa(list) });
      await refused(decodeChunked(index, assert.fail, LIMIT), /extraChunks/);
    }
  });

  it('may have line breaks in their base64, but nothing else', () => {
    assert.deepEqual(decodeHelmSecret(secret('record', { release: btoa('e3\n0=\n') })), {});
    assert.throws(() => decodeHelmSecret(secret('record', { release: btoa('e3!!!!0=') })), /not base64/);
  });

  it('are not taken for a release just because they are JSON', () => {
    assert.throws(() => helmDetails('it', {}), /not a Helm release/);
    assert.throws(() => helmDetails('it', { info: {} }), /no chart version/);
  });

  it("have their times put in UTC, and Helm's ways of saying never left out", () => {
    assert.equal(utcTime('2030-01-01T01:02:03.123456789+03:00'), '2029-12-31T22:02:03Z');
    assert.deepEqual(['', '0001-01-01T00:00:00Z', 'May 5'].map(utcTime), [undefined, undefined, undefined]);
  });
});
