// Finds and merges kubeconfig files by kubectl's rules, which client-node's own loader does not follow.
import { existsSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setting } from '../base/environment.ts';
import { isList, isRecord, type JsonObject, recordAt, stringAt, valueAt } from '../base/json.ts';
import { type InputDocument, readDocuments } from '../input/documents.ts';
import { InputError } from '../input/text.ts';

/** A named cluster, user or context, with the folder that its relative paths start at. */
export interface Entry {
  fields: JsonObject;
  folder: string;
}

export interface Kubeconfig {
  files: string[];
  currentContext: string | undefined;
  cluster: Map<string, Entry>;
  user: Map<string, Entry>;
  context: Map<string, Entry>;
}

const SECTIONS = ['cluster', 'user', 'context'] as const;

function filesToRead(explicit: string | undefined): string[] {
  if (explicit) return [explicit];
  const listed = setting('KUBECONFIG')?.split(path.delimiter) ?? [path.join(os.homedir(), '.kube', 'config')];
  return [...new Set(listed)].filter((file) => file && existsSync(file));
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
    entries.set(name, { fields: recordAt(item, section) ?? {}, folder });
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
    merged.currentContext ||= stringAt(document.value, 'current-context');
    for (const section of SECTIONS) {
      for (const [name, entry] of entriesOf(document, section)) {
        if (!merged[section].has(name)) merged[section].set(name, entry);
      }
    }
  }
  return merged;
}
