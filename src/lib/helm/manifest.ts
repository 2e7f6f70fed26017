// Which objects a release rendered. A manifest holds secrets, so only their kinds and names leave this file.
import { parseDocument } from 'yaml';
import { type JsonObject, listAt, stringAt } from '../base/json.ts';
import type { Ref, TypeMeta } from '../kube/objects.ts';
import { CorruptRecord } from './record.ts';

/** Its namespace is the release's unless it names one, also where the kind has none. */
export interface Rendered extends TypeMeta, Ref {
  hook: boolean;
}

/** A top-level key of interest, with the lines below it. */
const HEAD = /^(?:apiVersion|kind|metadata):.*(?:\r?\n(?:[ \t#].*|(?=\r?\n)))*/gm;

function parse(text: string): unknown {
  const document = parseDocument(text, { uniqueKeys: false, logLevel: 'error', schema: 'failsafe' });
  if (document.errors.length) return undefined;
  try {
    return document.toJS();
  } catch {
    // An alias without its anchor. The parser's error would quote the text.
    return undefined;
  }
}

function renderedOf(object: unknown, namespace: string | undefined, hook: boolean): Rendered | undefined {
  const [apiVersion, kind] = [stringAt(object, 'apiVersion'), stringAt(object, 'kind')];
  const name = stringAt(object, 'metadata', 'name');
  if (!apiVersion || !kind || !name) return undefined;
  return { apiVersion, kind, namespace: stringAt(object, 'metadata', 'namespace') || namespace, name, hook };
}

/** `namespace` is for a record that names none. Throws `CorruptRecord` for a manifest that is not YAML. */
export function renderedBy(secret: string, record: JsonObject, namespace?: string): Rendered[] {
  const home = stringAt(record, 'namespace') || namespace;
  const objectsIn = (manifest: string | undefined, hook: boolean) =>
    (manifest ?? '').split(/^---(?=\s|$)/m).flatMap((text) => {
      // A CRD's schema takes the parser seconds, and nearly always the head says it all.
      const head = renderedOf(parse(text.match(HEAD)?.join('\n') ?? ''), home, hook);
      if (head) return [head];
      const whole = parse(text);
      if (whole === undefined) throw new CorruptRecord(secret, 'its manifest is not YAML');
      return [whole, ...listAt(whole, 'items')].flatMap((object) => renderedOf(object, home, hook) ?? []);
    });
  return [
    ...objectsIn(stringAt(record, 'manifest'), false),
    ...listAt(record, 'hooks').flatMap((hook) => objectsIn(stringAt(hook, 'manifest'), true)),
  ];
}
