// Finds and merges kubeconfig files by kubectl's rules, which client-node's own loader does not follow.
import { existsSync } from 'node:fs';
import { chown, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { parseDocument } from 'yaml';
import { setting } from '../base/environment.ts';
import { isList, isRecord, type JsonObject, listAt, parseJson, recordAt, stringAt, valueAt } from '../base/json.ts';
import { type FieldPath, type InputDocument, readDocuments } from '../input/documents.ts';
import { InputError, readText } from '../input/text.ts';

/** A named cluster, user or context, with the folder that its relative paths start at. */
export interface Entry {
  fields: JsonObject;
  folder: string;
  file?: string;
}

export interface Kubeconfig {
  files: string[];
  currentContext: string | undefined;
  cluster: Map<string, Entry>;
  user: Map<string, Entry>;
  context: Map<string, Entry>;
}

const SECTIONS = ['cluster', 'user', 'context'] as const;
const TEXT_FIELDS = /^(server|cluster|user|username|password|token|tokenFile|as|as-.+|exec)$/;

function filesToRead(explicit: string | undefined): string[] {
  if (explicit) return [explicit];
  const listed = setting('KUBECONFIG')?.split(path.delimiter) ?? [path.join(os.homedir(), '.kube', 'config')];
  return [...new Set(listed)].filter((file) => file && existsSync(file));
}

/** `token: 123456` is a number to YAML. kubectl refuses it too; passing it over would log in as someone else. */
function requireText(document: InputDocument, value: unknown, at: FieldPath): void {
  if (typeof value === 'number' || typeof value === 'boolean') {
    const field = at.findLast((step) => typeof step === 'string') ?? '';
    throw new InputError(document.file, document.lineOf(at), `${field} must be text; put the value in quotes`);
  }
  const inner = isList(value) ? value.entries() : Object.entries(isRecord(value) ? value : {});
  for (const [step, item] of inner) if (step !== 'provideClusterInfo') requireText(document, item, [...at, step]);
}

function entriesOf(document: InputDocument, section: (typeof SECTIONS)[number]): Map<string, Entry> {
  const key = `${section}s`;
  const items = valueAt(document.value, key) ?? [];
  if (!isList(items)) throw new InputError(document.file, document.lineOf([key]), `${key} must be a list`);
  const folder = path.dirname(path.resolve(document.file));
  const entries = new Map<string, Entry>();
  for (const [index, item] of items.entries()) {
    const refuse = (cause: string) => new InputError(document.file, document.lineOf([key, index]), cause);
    const name = valueAt(item, 'name') ?? '';
    if (!isRecord(item) || typeof name !== 'string') throw refuse(`each of ${key} needs a name, as text`);
    if (entries.has(name)) throw refuse(`the ${section} "${name}" is defined twice`);
    const fields = recordAt(item, section) ?? {};
    for (const [field, value] of Object.entries(fields)) {
      if (TEXT_FIELDS.test(field)) requireText(document, value, [key, index, section, field]);
    }
    entries.set(name, { fields, folder, file: document.file });
  }
  return entries;
}

export async function loadKubeconfig(explicitFile: string | undefined): Promise<Kubeconfig> {
  const files = filesToRead(explicitFile);
  const merged: Kubeconfig = {
    files,
    currentContext: undefined,
    cluster: new Map(),
    user: new Map(),
    context: new Map(),
  };
  for (const file of files) {
    const [document] = await readDocuments(file, { allowRepeatedKeys: true });
    if (!document) continue;
    if (!isRecord(document.value) || (document.value.kind ?? 'Config') !== 'Config') {
      throw new InputError(file, document.lineOf([]), 'it is not a kubeconfig');
    }
    requireText(document, document.value['current-context'], ['current-context']);
    merged.currentContext ||= stringAt(document.value, 'current-context');
    for (const section of SECTIONS) {
      for (const [name, entry] of entriesOf(document, section)) {
        if (!merged[section].has(name)) merged[section].set(name, entry);
      }
    }
  }
  return merged;
}

/** A user's fields as they are in the file now. A pipe, as from `<(…)`, can be read only once. */
export async function rereadUser(file: string, name: string): Promise<JsonObject | undefined> {
  if (!existsSync(file) || !(await stat(file)).isFile()) return undefined;
  return (await loadKubeconfig(file)).user.get(name)?.fields;
}

/** Sets `values` in a user's map at `place`, under the lock that kubectl takes. The file is replaced whole or not at all. */
export async function updateUser(file: string, name: string, place: FieldPath, values: Record<string, string>) {
  const real = await realpath(file);
  const status = await stat(real);
  if (!status.isFile()) throw new Error(`${file} is not a plain file`);
  const [lock, draft] = [`${file}.lock`, `${real}.${process.pid}.new`];
  await writeFile(lock, '', { flag: 'wx' });
  try {
    const text = await readText(real);
    const document = parseDocument(text, { uniqueKeys: false });
    const index = listAt(document.toJS(), 'users').findIndex((user) => stringAt(user, 'name') === name);
    if (index < 0) throw new Error(`${file} has no user "${name}" any more`);
    for (const [key, value] of Object.entries(values)) document.setIn(['users', index, 'user', ...place, key], value);
    const updated = parseJson(text) ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 });
    await writeFile(draft, updated, { flag: 'wx', mode: status.mode });
    // Under sudo, the file must stay its owner's.
    if (process.getuid?.() === 0) await chown(draft, status.uid, status.gid);
    await rename(draft, real);
  } finally {
    await Promise.all([lock, draft].map((leftover) => rm(leftover, { force: true })));
  }
}
