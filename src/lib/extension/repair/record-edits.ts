// The two edits of a Helm record, and who else could be at work on its release meanwhile. Only statuses, kinds, names
// and API versions leave this file as text.
import { indexBy, memoize, unique } from '../../base/collections.ts';
import { numberAt, stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { OwnerIndex } from '../../health/owner-index.ts';
import type { ReleaseStatus } from '../../health/release-status.ts';
import { isFinished } from '../../health/status.ts';
import { whatWasRead } from '../../health/unread.ts';
import type { Rendered } from '../../helm/manifest.ts';
import { editedData, rewriteManifest } from '../../helm/record-edit.ts';
import { Deployment, Job, PersistentVolumeClaim, Pod, type ServedKind } from '../../kube/kinds.ts';
import { groupKindOf, idFor, idOf, isDeleting, type Observed, type TypeMeta } from '../../kube/objects.ts';
import { find, list, type Reader } from '../../kube/reader.ts';
import { selects } from '../../kube/selector.ts';
import { update } from '../../operation/change.ts';
import type { Decision } from '../../operation/plan.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { type Examined, type OpenRecord, requireComplete, type Unserved } from './examine.ts';

/** What the next upgrade makes anew. */
export async function missingObjects(reader: Reader, { objects }: OpenRecord): Promise<Finding[]> {
  const pick = (object: Observed) => [object.metadata.name, isDeleting(object)] as const;
  const beingDeleted = memoize(
    async ([kind, namespace]: [ServedKind, string | undefined]) =>
      new Map(await reader.collect(kind, { namespace, metadataOnly: true }, pick)),
    ([kind, namespace]) => `${groupKindOf(kind)} ${namespace ?? ''}`,
  );
  const findings = objects
    .filter(({ hook }) => !hook)
    .map(async (object) => {
      const kind = await reader.served(object);
      const namespace = kind?.namespaced === false ? undefined : object.namespace;
      const isLeaving = kind && (await beingDeleted([kind, namespace])).get(object.name);
      if (isLeaving === false) return [];
      const fate = object.kind === PersistentVolumeClaim.kind ? 'comes back empty' : 'is made anew, any volume empty';
      const message = `it is ${isLeaving ? 'being deleted' : 'absent'}, and ${fate}`;
      return [finding('missing-object', idFor(object, { namespace, name: object.name }), message)];
    });
  return (await Promise.all(findings)).flat();
}

/** Helm takes the newest revision's status from the record, but finds deployed ones by the label. */
export function markFailed({ secret, revision }: OpenRecord, maxBytes: number | undefined): Decision {
  const data = editedData(secret, ['info', 'status'], 'failed', maxBytes);
  const patch = { metadata: { labels: { status: 'failed' } }, data };
  return { changes: update(secret, patch, `revision ${revision} goes from uninstalling to failed`) };
}

const keyOf = ({ apiVersion, kind }: TypeMeta) => `${apiVersion} ${kind}`;

export function moveToServed(base: OpenRecord, unserved: readonly Unserved[], maxBytes: number | undefined): Decision {
  const { secret, revision, content } = base;
  const moves = indexBy(unserved, ({ object }) => keyOf(object));
  const manifest = rewriteManifest(idOf(secret), stringAt(content, 'manifest') ?? '', (type) => {
    const move = moves.get(keyOf(type));
    return move ? move.successor : type.apiVersion;
  });
  const data = editedData(secret, ['manifest'], manifest, maxBytes);
  const dropped = unserved.filter(({ successor }) => successor === null);
  return {
    changes: update(secret, { data }, `the manifest of revision ${revision}`),
    warnings: dropped.map(({ object }) =>
      finding('dropped', idFor(object, object), `its group no longer serves ${object.kind}, so Helm forgets it`),
    ),
  };
}

const FLUX_NAMESPACE = 'cozy-fluxcd';

/**
 * Jobs outlive the controller. Under Helm 3 they lack Flux's labels, and only the record names them.
 * @blocker hook-running A hook Job may be at work on the revision to edit.
 */
export async function runningHooks({ reading, status }: Examined, rendered: readonly Rendered[]): Promise<Finding[]> {
  const index = new OwnerIndex(reading.reader, 'namespace', reading.failedReads, reading.releases);
  index.addManifest(status, rendered);
  const homes = [status, { namespace: status.targetNamespace }, ...rendered.filter(({ kind }) => kind === Job.kind)];
  const lists = await Promise.all(unique(homes.map(({ namespace }) => namespace)).map((home) => index.list(Job, home)));
  const hooks = lists.flatMap(whatWasRead).filter(({ hook, job }) => hook && job !== 'complete' && job !== 'failed');
  const traced = await Promise.all(hooks.map((hook) => index.trace(hook)));
  requireComplete(reading);
  return hooks
    .filter((_, at) => traced[at]?.release?.id === status.id)
    .map(({ id }) => finding('hook-running', id, 'this hook has not ended; wait until it is Complete or Failed'));
}

function controllerOf(shard: string | undefined): string | undefined {
  if (shard === undefined) return 'flux';
  if (shard === 'tenants') return 'flux-tenants';
  return /^shard\d+$/.test(shard) ? `helm-controller-${shard}` : undefined;
}

/**
 * Leader election is off, so each pod of the Deployment acts.
 * @blocker two-controllers A second controller may be at work on the revision to edit.
 */
export async function secondController(reader: Reader, { id, shard }: ReleaseStatus): Promise<Decision> {
  const name = controllerOf(shard);
  const ref = { namespace: FLUX_NAMESPACE, name: name ?? '' };
  const deployment = name === undefined ? undefined : await find(reader, Deployment, ref);
  if (!deployment) {
    const absent = name ? `there is no ${idFor(Deployment, ref)}` : `no Deployment is known for shard "${shard ?? ''}"`;
    return { warnings: [finding('controller-unseen', id, `${absent}: make sure that only one controller serves it`)] };
  }
  const all = await list(reader, Pod, { namespace: FLUX_NAMESPACE });
  const pods = all.filter((pod) => selects(deployment, pod) && !isFinished(pod));
  const running = Math.max(pods.length, numberAt(deployment, 'status', 'replicas') ?? 0);
  const leaving = pods.find(isDeleting);
  if (running < 2 && !leaving) return {};
  const seen = leaving ? `its pod ${leaving.metadata.name} is being deleted` : `it has ${count(running, 'pod')}`;
  const message = `${seen}, so one controller may still run Helm while another answers; wait until only one is left`;
  return { blockers: [finding('two-controllers', deployment, message)] };
}
