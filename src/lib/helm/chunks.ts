// OLM's records: one gzip stream, cut into an index Secret and the Secrets that the index names.
import { isList, type JsonObject, parseJson, stringAt } from '../base/json.ts';
import { idOf, type KubeObject } from '../kube/objects.ts';
import { CorruptRecord, decodeBase64, OversizedRecord, parseRecord } from './record.ts';

const SECRET_NAME = /^[a-z0-9][-.a-z0-9]{0,252}$/;

function extraChunksOf(index: KubeObject): readonly string[] {
  const stored = stringAt(index, 'data', 'extraChunks');
  const names = stored ? parseJson(decodeBase64(idOf(index), stored).toString()) : null;
  if (names === null) return [];
  if (isList(names) && names.every((name): name is string => typeof name === 'string' && SECRET_NAME.test(name))) {
    return names;
  }
  throw new CorruptRecord(idOf(index), 'its data.extraChunks is not a list of Secret names');
}

function chunkOf(secret: KubeObject): Buffer {
  const stored = stringAt(secret, 'data', 'chunk');
  if (!stored) throw new CorruptRecord(idOf(secret), 'it has no data.chunk');
  return decodeBase64(idOf(secret), stored);
}

/** Chunks are fetched one at a time, so that no index can make it hold much more than `maxBytes`. */
export async function decodeChunked(
  index: KubeObject,
  fetchChunk: (name: string) => Promise<KubeObject>,
  maxBytes: number,
): Promise<JsonObject> {
  const first = chunkOf(index);
  const chunks = [first];
  const fetched = new Map<string, Buffer>();
  let size = first.length;
  for (const name of extraChunksOf(index)) {
    const chunk = fetched.get(name) ?? chunkOf(await fetchChunk(name));
    size += chunk.length;
    if (size > maxBytes) throw new OversizedRecord(idOf(index), maxBytes);
    fetched.set(name, chunk);
    chunks.push(chunk);
  }
  return parseRecord(idOf(index), Buffer.concat(chunks), maxBytes);
}
