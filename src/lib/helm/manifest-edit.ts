// Moves a manifest's objects to other API versions. The documents that are not concerned stay byte for byte.
import { isMap, isScalar, isSeq, parseDocument } from 'yaml';
import type { TypeMeta } from '../kube/objects.ts';
import { renderedBy } from './manifest.ts';
import { CorruptRecord } from './record.ts';

/** The API version that a type is to have. Null drops its objects. */
export type NewVersion = (type: TypeMeta) => string | null;

function typeOf(node: unknown): TypeMeta | undefined {
  const [apiVersion, kind] = isMap(node) ? [node.get('apiVersion'), node.get('kind')] : [];
  return typeof apiVersion === 'string' && typeof kind === 'string' ? { apiVersion, kind } : undefined;
}

function rewriteDocument(secret: string, text: string, newVersion: NewVersion): string {
  const objects = renderedBy(secret, { manifest: text });
  if (objects.every((object) => newVersion(object) === object.apiVersion)) return text;
  const document = parseDocument(text, { uniqueKeys: false, logLevel: 'error', schema: 'failsafe' });
  const [type, field, items] = [typeOf(document.contents), document.get('apiVersion', true), document.get('items')];
  if (document.errors.length || !type || !isScalar(field) || !field.range)
    throw new CorruptRecord(secret, 'its manifest is not YAML');

  if (!isSeq(items) || !type.kind.endsWith('List')) {
    const version = newVersion(type);
    return version === null ? '' : `${text.slice(0, field.range[0])}${version}${text.slice(field.range[1])}`;
  }
  items.items = items.items.filter((item) => {
    const itemType = typeOf(item);
    const version = itemType && newVersion(itemType);
    if (version && isMap(item)) item.set('apiVersion', version);
    return version !== null;
  });
  return document.toString({ lineWidth: 0 });
}

export function rewriteManifest(secret: string, manifest: string, newVersion: NewVersion): string {
  return manifest
    .split(/^(?=---(?:\s|$))/m)
    .map((text) => rewriteDocument(secret, text, newVersion))
    .join('');
}
