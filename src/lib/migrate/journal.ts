// The record of the last migrations attempted, kept in the cluster. It holds no object's contents.
import { attempt, Failure } from '../base/errors.ts';
import { isList, numberAt, parseJson, stringAt } from '../base/json.ts';
import { shorten } from '../base/words.ts';
import { changesTo, openState, ownConfigMap, type StateFormat } from '../job/state.ts';
import { kubectl } from '../kube/command-lines.ts';
import { ConfigMap } from '../kube/kinds.ts';
import { idFor, type Observed } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import type { Run } from '../operation/operation.ts';
import { type Finding, finding } from '../report/finding.ts';

const MOST_ENTRIES = 100;
// With these a full journal stays well under a ConfigMap's 1 MiB.
const MOST_WARNINGS = 10;
const LONGEST_WARNING = 300;

export interface JournalEntry {
  slot: number;
  name: string | null;
  command: 'run' | 'repair' | 'undo';
  by: string;
  at: string;
  result: 'started' | 'done' | 'failed';
  created: number;
  updated: number;
  deleted: number;
  warnings: Finding[];
}

function isEntry(value: unknown): value is JournalEntry {
  return (
    numberAt(value, 'slot') !== undefined &&
    ['command', 'by', 'at', 'result'].every((key) => stringAt(value, key) !== undefined)
  );
}

/** Its entries are oldest first. */
function journalFormat(namespace: string): StateFormat<JournalEntry[]> {
  const ref = { namespace, name: 'kubectl-cozy-journal' };
  return {
    ref,
    subject: 'the journal',
    version: 1,
    parse(data) {
      const entries = parseJson(data('entries') ?? '');
      return { version: data('version'), value: isList(entries) && entries.every(isEntry) ? [...entries] : undefined };
    },
    print: (entries) => ({ version: '1', entries: JSON.stringify(entries) }),
    ifDamaged: () => ({ next: 'Delete it.', commands: [kubectl(`delete configmap ${ref.name} -n ${namespace}`)] }),
  };
}

/** The entries, or a finding that says why their format cannot be read. */
export async function readJournal(reader: Reader, namespace: string): Promise<JournalEntry[] | Finding> {
  const format = journalFormat(namespace);
  const journal = await find(reader, ConfigMap, format.ref);
  if (!journal) return [];
  try {
    return openState(format, journal);
  } catch (error) {
    if (error instanceof Failure) return finding('journal', journal, error.message);
    throw error;
  }
}

/** `entries` with `entry` added, or put in the place of its earlier state. */
export function withEntry(entries: readonly JournalEntry[], entry: JournalEntry): JournalEntry[] {
  const warnings = entry.warnings
    .slice(0, MOST_WARNINGS)
    .map((warning) => ({ ...warning, message: shorten(warning.message, LONGEST_WARNING) }));
  const others = entries.filter(({ slot, at }) => slot !== entry.slot || at !== entry.at);
  return [...others, { ...entry, warnings }].slice(-MOST_ENTRIES);
}

/** The journal as each run last wrote it, which saves two reads a slot. If it has changed since, the write conflicts. */
const lastWritten = new WeakMap<Run['account'], Observed>();

/** A journal that cannot be written must not stop a migration, so the failure is only a warning. */
export async function addToJournal(run: Run, namespace: string, entry: JournalEntry): Promise<void> {
  const format = journalFormat(namespace);
  const append = async (reader: Reader) => {
    const journal = lastWritten.get(run.account) ?? (await find(reader, ConfigMap, format.ref));
    lastWritten.delete(run.account);
    const data = format.print(withEntry(journal ? openState(format, journal) : [], entry));
    return { changes: changesTo(journal, ownConfigMap(format.ref, { data }), 'record') };
  };
  const written = await attempt(run.cleanUp.keep(append, undefined, (stored) => lastWritten.set(run.account, stored)));
  if (written.ok || run.account.common.warnings.some(({ reason }) => reason === 'journal')) return;
  run.warn(finding('journal', idFor(ConfigMap, format.ref), `the journal was not written: ${written.error.message}`));
}
