// What ails the release that is to be repaired, and the least destructive repair for that. A failed read ends the look.
import { Failure } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { type ListedRelease, listedRelease } from '../../health/owner-index.ts';
import { causeOf } from '../../health/release-status.ts';
import { isOutdated } from '../../health/release.ts';
import type { Health } from '../../health/state.ts';
import type { DescribedRevision } from '../../helm/details.ts';
import { type Rendered, renderedBy } from '../../helm/manifest.ts';
import { type ReleaseRef, secretOf } from '../../helm/record-index.ts';
import { decodeHelmSecret } from '../../helm/record.ts';
import { newestOf } from '../../helm/revisions.ts';
import { Secret } from '../../kube/kinds.ts';
import { idFor, idOf, type Observed, type Ref } from '../../kube/objects.ts';
import { find, list, type Reader } from '../../kube/reader.ts';
import { type ExtensionQuery, ExtensionReader } from '../reading.ts';
import type { Root } from '../roots.ts';
import type { ExtensionSelection } from '../selection.ts';
import { diagnose } from '../why.ts';

export type Repair = 'request' | 'force' | 'resume' | 'mark-failed' | 'rewrite-manifest' | 'adopt' | 'orphan';

/** Null where no write would help. */
const REPAIRS = {
  /** Its deletion hangs. The repair needs `--orphan`. */
  deleting: 'orphan',
  /**
   * An uninstall was cut off: "has no deployed releases". Flux then upgrades from the revision. What is still there is
   * kept; a volume that is gone comes back empty.
   */
  uninstalling: 'mark-failed',
  /**
   * The revision has an API version that is no longer served. Each such object gets a served one, or is dropped from
   * the revision.
   */
  'removed-api': 'rewrite-manifest',
  /** `spec.suspend` is set. The repair needs `--resume`. */
  suspended: 'resume',
  /** Nothing is wrong. `--reapply` makes the repair `force`. */
  healthy: null,
  /** It waits for something broken: mend that. */
  blocked: null,
  /** A pending revision is older than `--stuck-after`. Flux marks it failed, and upgrades. */
  locked: 'request',
  /** Ready has been Unknown for that long. `force` follows if the request is not enough. */
  hung: 'request',
  /** Flux is at work: wait. */
  busy: null,
  /** helm-controller 1.4 reports a failure that is over. */
  outdated: 'force',
  /** An object of the chart exists, and is not the HelmRelease's. It gets Helm's label and annotations. */
  'foreign-object': 'adopt',
  /** A field that cannot change has a new value: put the old one back. */
  immutable: null,
  /** Flux has given up. Mend the cause first. */
  stalled: 'force',
  /** Flux keeps trying, and succeeds once the cause is gone. */
  retrying: null,
  /** Flux and the revisions disagree. Flux's next reconcile upgrades, or installs anew. */
  inconsistent: null,
  /** Anything else, such as an old chart. */
  behind: 'request',
} as const satisfies Record<string, Repair | null>;
export type RepairState = keyof typeof REPAIRS;

/** These only permit. Where they do not apply, they do nothing. */
export interface Permits {
  resume: boolean;
  orphan: boolean;
  reapply: boolean;
}

/** "No matches for kind" alone means that the new chart is wrong. */
function blamesOldManifest(cause: string): boolean {
  return cause.includes('current release manifest') && cause.includes('no matches for kind');
}

export function repairStateOf({ status, health, revisions, cause, roots, unserved }: Examined): RepairState {
  const newest = newestOf(revisions);
  const isRemote = status.storage.type === 'remote';
  if (status.deleting) return 'deleting';
  if (newest?.status === 'uninstalling' || (isRemote && cause.includes('has no deployed releases')))
    return 'uninstalling';
  if (blamesOldManifest(cause) && (isRemote || unserved.length)) return 'removed-api';
  if (status.suspended) return 'suspended';
  if (health.healthy) return 'healthy';
  if (roots.length) return 'blocked';
  if (health.state === 'stuck') return newest?.status.startsWith('pending-') ? 'locked' : 'hung';
  if (health.state === 'progressing') return 'busy';
  if (isOutdated(status, newest)) return 'outdated';
  if (cause.includes('invalid ownership metadata')) return 'foreign-object';
  if (/immutable|updates to statefulset spec/.test(cause)) return 'immutable';
  if (status.stalled) return 'stalled';
  if (health.state === 'failing' && status.phase !== 'done') return 'retrying';
  return health.state === 'inconsistent' ? 'inconsistent' : 'behind';
}

export function repairFor(state: RepairState, { reapply }: Permits): Repair | null {
  return state === 'healthy' && reapply ? 'force' : REPAIRS[state];
}

export function editsRecord(repair: Repair | null): boolean {
  return repair === 'mark-failed' || repair === 'rewrite-manifest';
}

export type Limits = Pick<ExtensionQuery, 'stuckAfterMs' | 'maxRecordBytes'>;

export interface OpenRecord {
  revision: number;
  secret: Observed;
  content: JsonObject;
  /** Hooks included. */
  objects: Rendered[];
}

export interface Unserved {
  object: Rendered;
  /** The preferred version of its group that serves its kind, if any does. */
  successor: string | null;
}

export interface Examined {
  reading: ExtensionReader;
  release: Observed;
  status: ListedRelease;
  health: Health;
  revisions: readonly DescribedRevision[];
  /** Uncut: the telling words can follow a whole pod template. */
  cause: string;
  /** What it waits for, other than itself. */
  roots: Root[];
  /** The record that Helm upgrades from, if the cause blames it. */
  base?: OpenRecord;
  unserved: Unserved[];
}

function queryFor(ref: Partial<Ref>, { stuckAfterMs, maxRecordBytes }: Limits): ExtensionQuery {
  const selection = { kinds: [HelmRelease], namespace: ref.namespace, name: ref.name };
  return { selection, decode: 'deep', stuckAfterMs, maxRecordBytes };
}

export function requireComplete(reading: ExtensionReader, errors: readonly string[] = []): void {
  const failure = reading.incompleteness(errors);
  if (failure) throw new Failure('no repair can be planned from what could be read:', failure);
}

/** The one HelmRelease that a name or an app, with or without a namespace, stands for. */
export async function locate(reader: Reader, asked: ExtensionSelection): Promise<Ref> {
  const reading = new ExtensionReader(reader, { selection: { ...asked, kinds: [HelmRelease] } });
  const [found] = (await reading.selectExisting()).statuses;
  requireComplete(reading);
  if (!found) throw new Error('a name was selected, and matches nothing');
  return { namespace: found.namespace, name: found.name };
}

/** `namespace` is where the objects are that name none. */
export async function openRecord(
  { reader, query }: ExtensionReader,
  storage: ReleaseRef,
  revision: number,
  namespace: string | undefined,
): Promise<OpenRecord> {
  const ref = secretOf(storage, revision);
  const secret = await find(reader, Secret, ref);
  if (!secret)
    throw new Failure(`${idFor(Secret, ref)} has gone while it was read`, { next: 'Run the command again.' });
  const content = decodeHelmSecret(secret, query.maxRecordBytes);
  return { revision, secret, content, objects: renderedBy(idOf(secret), content, namespace) };
}

async function unservedIn(reader: Reader, { objects }: OpenRecord): Promise<Unserved[]> {
  const judge = async (object: Rendered): Promise<Unserved[]> => {
    const successor = (await reader.served(object))?.apiVersion ?? null;
    return successor === object.apiVersion ? [] : [{ object, successor }];
  };
  return (await Promise.all(objects.filter(({ hook }) => !hook).map(judge))).flat();
}

/** Undefined if the release is gone. */
export async function examine(reader: Reader, ref: Ref, limits: Limits): Promise<Examined | undefined> {
  // Only a list keeps `managedFields`, which says who has suspended it.
  const only = { namespace: ref.namespace, fields: { 'metadata.name': ref.name }, managedFields: true };
  const [release] = await list(reader, HelmRelease, only);
  if (!release) return undefined;
  const reading = new ExtensionReader(reader, queryFor(ref, limits));
  const status = listedRelease(release);
  const health = await reading.health(status);
  const { revisions = [] } = await reading.stored(status);
  const found = status.phase === 'waiting' ? (await diagnose(reading, [status])).roots : [];
  requireComplete(reading, health.error === undefined ? [] : [health.error]);

  const cause = causeOf(release) ?? '';
  const from = revisions.findLast((one) => one.status === 'deployed') ?? newestOf(revisions);
  const isBlamed = from && status.storage.type === 'helm' && !status.deleting && blamesOldManifest(cause);
  const base = isBlamed ? await openRecord(reading, status.storage, from.revision, status.targetNamespace) : undefined;
  const unserved = base ? await unservedIn(reader, base) : [];
  const roots = found.filter(({ id, members }) => id !== status.id || members);
  return { reading, release, status, health, revisions, cause, roots, base, unserved };
}
