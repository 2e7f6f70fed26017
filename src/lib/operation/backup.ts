import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { stringifyJson } from '../base/json.ts';
import { indexBy } from '../base/collections.ts';
import { setting } from '../base/environment.ts';
import { codeOf, Failure, messageOf } from '../base/errors.ts';
import type { Observed } from '../kube/objects.ts';
import type { Change } from './change.ts';

// Where a `List` has room for it: kubectl reads the file as it is.
const FORMAT = { annotations: { 'kubectl-cozy/backup-version': '1' } };

function defaultFolder(): string {
  const state = setting('XDG_STATE_HOME') ?? path.join(os.homedir(), '.local', 'state');
  return path.join(state, 'kubectl-cozy', 'backups');
}

/** The objects that `changes` would alter or delete, each once, as they were read. */
export function objectsAtRisk(changes: readonly Change[]): Observed[] {
  const objects = changes.flatMap((change) => (change.action === 'create' ? [] : [change.object]));
  return [...indexBy(objects, ({ metadata }) => metadata.uid).values()];
}

async function openNew(folder: string, name: string): Promise<{ file: string; handle: FileHandle }> {
  for (let time = Date.now(); ; time++) {
    const file = path.join(folder, `${new Date(time).toISOString().replace(/[-:]/g, '')}-${name}.json`);
    try {
      return { file, handle: await open(file, 'wx', 0o600) };
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

/** Saves `objects` in a new private file that is on disk when this returns. Gives its path, or null for no objects. */
export async function saveBackup(
  name: string,
  objects: readonly Observed[],
  folder = defaultFolder(),
): Promise<string | null> {
  if (!objects.length) return null;
  const items = objects.map((object) => stringifyJson(object)).join(',\n');
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const { file, handle } = await openNew(path.resolve(folder), name);
    try {
      await handle.writeFile(
        `{"apiVersion":"v1","kind":"List","metadata":${JSON.stringify(FORMAT)},"items":[\n${items}\n]}\n`,
      );
      await handle.sync();
    } catch (error) {
      await rm(file, { force: true });
      throw error;
    } finally {
      await handle.close();
    }
    return file;
  } catch (error) {
    throw new Failure(`cannot save a backup in ${folder}, so its changes were not made: ${messageOf(error)}`, {
      next: 'Pass a folder that can be written with --backup-dir.',
    });
  }
}
