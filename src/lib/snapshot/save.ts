import pLimit from 'p-limit';
import { indexBy, sortBy } from '../base/collections.ts';
import { type Attempt, attempt, Failure } from '../base/errors.ts';
import { ApiError } from '../kube/api-error.ts';
import { whyForbidden } from '../kube/api-error.ts';
import type { Cluster } from '../kube/cluster.ts';
import { fitting, groupNamedBy } from '../kube/discovery.ts';
import { definedKinds, Namespace, type Resource } from '../kube/kinds.ts';
import { groupKindOf, type TypeMeta } from '../kube/objects.ts';
import { find } from '../kube/reader.ts';
import { WORK_BY_NAME } from '../migrate/slot-table.ts';
import { maskText } from '../report/mask.ts';
import type { Reporter } from '../report/reporter.ts';
import { Workload } from '../workloads/tenant.ts';
import { takeAnswers, whyFailed } from './answers.ts';
import {
  type SnapshotContents,
  FORMAT,
  ownEntry,
  type ServedKinds,
  type StoredRead,
  storedFailure,
  VERSION,
} from './file/format.ts';
import { type SnapshotWriter, WriteFault } from './file/writer.ts';
import { HelmRecords } from './helm-records.ts';
import { takeList } from './lists.ts';

// Each holds a page in memory.
const LISTS_AT_ONCE = 4;

interface MissingRead {
  what: string;
  message: string;
  next: string | null;
  /** Whether the account lacks a permission for it. */
  needsPermission: boolean;
}

export interface SavedSnapshot {
  time: string;
  context: string | null;
  cluster: string | null;
  bytes: number;
  kinds: number;
  objects: number;
  /** What is unknown to whoever uses it. */
  missing: MissingRead[];
}

type SnapshotSource = Pick<Cluster, 'identity' | 'reader' | 'concurrency'>;

function stored<T>(read: Attempt<T>): StoredRead<T> {
  return read.ok ? { value: read.value } : { failure: storedFailure(read.error) };
}

/** A kind is known once the module that defines it has run. The caller has loaded the commands; migrations load late. */
async function kindsOfRules(): Promise<Map<string, TypeMeta>> {
  for (const { load } of WORK_BY_NAME.values()) await load?.();
  return indexBy(definedKinds(), groupKindOf);
}

async function takeLists(
  { reader, concurrency }: SnapshotSource,
  served: ServedKinds,
  writer: SnapshotWriter,
  reporter: Reporter,
) {
  const wanted = await kindsOfRules();
  const lists: SnapshotContents['lists'] = {};
  const led = new Map<string, TypeMeta | Resource>();
  const onKind = (type: TypeMeta | Resource) =>
    void led.set('kind' in type ? groupKindOf(type) : `${type.plural}.${type.group}`, type);
  const records = new HelmRecords(writer, onKind);
  // Anyone can name a kind. One that the server does not list is not asked for, and discovery says so offline too.
  function untaken(): [string, TypeMeta][] {
    for (const type of led.values()) {
      const kind = ownEntry(served, groupNamedBy(type))?.find(fitting(type));
      if (kind && !wanted.has(groupKindOf(kind))) wanted.set(groupKindOf(kind), kind);
    }
    return [...wanted].filter(([groupKind]) => !Object.hasOwn(lists, groupKind));
  }
  async function take([groupKind, kind]: readonly [string, TypeMeta]): Promise<void> {
    reporter.progress('Saving the lists', { done: Object.keys(lists).length, total: wanted.size });
    lists[groupKind] = await takeList({ reader, writer, records, onKind }, kind);
  }

  // First, and to its end: a Workload that is newer than the list of sources would look as if its source had gone.
  await take([groupKindOf(Workload), Workload]);
  const limit = pLimit(Math.min(concurrency, LISTS_AT_ONCE));
  for (let next = untaken(); next.length; next = untaken())
    await limit.map(next, take).finally(() => limit.clearQueue());
  return Object.fromEntries(sortBy(Object.entries(lists), ([groupKind]) => groupKind));
}

function missingIn({ serverVersion, discovery, lists, answers }: SnapshotContents): MissingRead[] {
  const reads = { "the server's version": serverVersion, 'the kinds that are served': discovery, ...lists, ...answers };
  const failed = Object.entries(reads).flatMap(([what, read]) => {
    if (!('failure' in read)) return [];
    const { message, next = null, request } = read.failure;
    const needsPermission = request !== undefined && whyForbidden(request.purpose, request.rejection) === 'permission';
    return { what: what.replace(/\.$/, ''), message, next, needsPermission };
  });
  const endedBadly = Object.entries(answers).flatMap(([what, answer]) => {
    const cause = 'value' in answer ? whyFailed(answer.value) : undefined;
    return cause ? { what, message: `${what} failed: ${cause}`, next: null, needsPermission: false } : [];
  });
  return [...failed, ...endedBadly];
}

async function take(source: SnapshotSource, writer: SnapshotWriter, reporter: Reporter): Promise<SavedSnapshot> {
  const { identity, reader } = source;
  const [version, system] = await Promise.all([
    attempt(reader.serverVersion()),
    attempt(find(reader, Namespace, { name: 'kube-system' })),
  ]);
  // With no answer at all there is nothing to save, and every list would take its retries to say so.
  const isShutOut = (read: Attempt<unknown>) =>
    !read.ok && read.error instanceof ApiError && [undefined, 401].includes(read.error.status);
  if (!system.ok && [version, system].every(isShutOut)) throw system.error;

  // The start, so that a lock which was held when it was read has not expired by the snapshot's time.
  const time = new Date(reader.now()).toISOString();
  const cluster = (system.ok ? system.value?.metadata.uid : undefined) ?? null;
  writer.start({
    format: FORMAT,
    version: VERSION,
    time,
    cluster,
    identity: { ...identity, server: maskText(identity.server) },
  });
  // A server that is starting leaves its custom kinds out of discovery. Asking for one of them waits for that to end.
  const discovery = await attempt(attempt(reader.serves(Workload)).then(() => reader.servedKinds()));
  const lists = await takeLists(source, discovery.ok ? discovery.value : {}, writer, reporter);
  reporter.progress('Asking LINSTOR and OVN');
  const answers = await takeAnswers(reader);
  const contents = {
    serverVersion: stored(version),
    discovery: stored(discovery),
    lists,
    answers,
  };
  const complete = Object.values(lists).filter((list) => list.state === 'complete');
  return {
    time,
    context: identity.context ?? null,
    cluster,
    bytes: writer.finish(contents),
    kinds: complete.length,
    objects: complete.reduce((sum, { objects }) => sum + objects, 0),
    missing: missingIn(contents),
  };
}

/** A read that fails is recorded as such, and the file is written even so. */
export function saveSnapshot(
  source: SnapshotSource,
  writer: SnapshotWriter,
  reporter: Reporter,
): Promise<SavedSnapshot> {
  return take(source, writer, reporter).catch((error: unknown) => {
    throw error instanceof WriteFault ? new Failure(error.message) : error;
  });
}
