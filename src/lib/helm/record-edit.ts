// Changes one text in a stored release, and leaves every other byte of its JSON as it is.
import { isDeepStrictEqual } from 'node:util';
import { gzipSync } from 'node:zlib';
import { type JsonObject, parseJson } from '../base/json.ts';
import { applyPatch } from '../kube/merge-patch.ts';
import { idOf, type KubeObject } from '../kube/objects.ts';
import { CorruptRecord, decodeHelmSecret, inflateHelmSecret } from './record.ts';

const [QUOTE, BACKSLASH, COLON, COMMA, OPEN_MAP, CLOSE_MAP, OPEN_LIST, CLOSE_LIST] = Buffer.from('"\\:,{}[]');

function endOfText(json: Buffer, start: number): number {
  let at = start + 1;
  while (at < json.length && json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
  return at + 1;
}

/** Where the text at `path` lies, quotes included. Of a key that is given twice the last counts, as it does for Go. */
function spanOf(json: Buffer, path: readonly string[]): [start: number, end: number] | undefined {
  // For each open map or list, the key whose value is being read.
  const keys: unknown[] = [];
  let span: [number, number] | undefined;
  let text: [number, number] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      text = [at, endOfText(json, at)];
      if (isDeepStrictEqual(keys, path)) span = text;
      at = text[1] - 1;
    } else if (byte === OPEN_MAP || byte === OPEN_LIST) keys.push(undefined);
    else if (byte === CLOSE_MAP || byte === CLOSE_LIST) keys.pop();
    else if (byte === COMMA) keys[keys.length - 1] = undefined;
    else if (byte === COLON && keys.length <= path.length)
      keys[keys.length - 1] = parseJson(json.toString('utf8', ...text));
  }
  return span;
}

/** The `data` of a Helm Secret in whose record the text at `path` is `value`. */
export function editedData(
  secret: KubeObject,
  path: readonly [string, ...string[]],
  value: string,
  maxBytes?: number,
): { release: string } {
  const json = inflateHelmSecret(secret, maxBytes);
  const span = spanOf(json, path);
  if (!span) throw new CorruptRecord(idOf(secret), `it has no ${path.join('.')}`);
  const edited = Buffer.concat([json.subarray(0, span[0]), Buffer.from(JSON.stringify(value)), json.subarray(span[1])]);
  const data = { release: btoa(gzipSync(edited, { level: 9 }).toString('base64')) };

  // Helm silently skips a record that it cannot decode.
  const patch = path.reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as JsonObject;
  const wanted = applyPatch(decodeHelmSecret(secret, maxBytes), patch);
  if (!isDeepStrictEqual(decodeHelmSecret({ ...secret, data }, edited.length), wanted))
    throw new CorruptRecord(idOf(secret), `an edit of its ${path.join('.')} does not read back`);
  return data;
}
