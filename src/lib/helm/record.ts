// Decodes a stored Helm release. A record holds values and manifests, so no error here quotes any of it.
import { gunzipSync } from 'node:zlib';
import { codeOf, Failure } from '../base/errors.ts';
import { isRecord, type JsonObject, parseJson, stringAt } from '../base/json.ts';
import { idOf, type KubeObject } from '../kube/objects.ts';

export const DEFAULT_MAX_RECORD_BYTES = 128 * 2 ** 20;

export class CorruptRecord extends Failure {
  constructor(secret: string, cause: string) {
    super(`${secret} cannot be decoded: ${cause}`);
  }
}

/** Node's own decoder skips what is not base64, which would hide a damaged record. */
export function decodeBase64(secret: string, text: string): Buffer {
  if (text.length % 4 !== 0 || /[^A-Za-z0-9+/]/.test(text.replace(/={1,2}$/, ''))) {
    throw new CorruptRecord(secret, 'it is not base64');
  }
  return Buffer.from(text, 'base64');
}

function inflate(secret: string, bytes: Buffer, maxBytes: number): Buffer {
  const tooLarge = () => new CorruptRecord(secret, `it is larger than the limit of ${maxBytes} bytes`);
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) {
    if (bytes.length > maxBytes) throw tooLarge();
    return bytes;
  }
  try {
    return gunzipSync(bytes, { maxOutputLength: maxBytes });
  } catch (error) {
    throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : new CorruptRecord(secret, 'its gzip data is damaged');
  }
}

/** A release from its stored bytes: JSON, gzipped or not. */
export function parseRecord(secret: string, bytes: Buffer, maxBytes: number): JsonObject {
  const release = parseJson(inflate(secret, bytes, maxBytes).toString());
  if (!isRecord(release)) throw new CorruptRecord(secret, 'it is not a JSON object');
  return release;
}

/** The release in one of Helm's Secrets, which is base64 twice: the API's, then Helm's. */
export function decodeHelmSecret(secret: KubeObject, maxBytes = DEFAULT_MAX_RECORD_BYTES): JsonObject {
  const id = idOf(secret);
  const stored = stringAt(secret, 'data', 'release');
  if (!stored) throw new CorruptRecord(id, 'it has no data.release');
  return parseRecord(id, decodeBase64(id, decodeBase64(id, stored).toString('latin1')), maxBytes);
}
