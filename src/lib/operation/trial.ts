// The server's own dry run of a plan. It finds what RBAC, a schema or admission would refuse while nothing is half done.
import { attempt } from '../base/errors.ts';
import { valueAt } from '../base/json.ts';
import { ApiError } from '../kube/api-error.ts';
import { groupKindOf, idOf } from '../kube/objects.ts';
import type { Writer } from '../kube/writer.ts';
import { type Finding, finding } from '../report/finding.ts';
import { maskText } from '../report/mask.ts';
import { type Change, uidOf } from './change.ts';

/** Less those that only an earlier change can make succeed. */
function triable(changes: readonly Change[]): Change[] {
  const changed = new Set<string>();
  // Admission guards against deletion by label.
  const relabelled = new Set<string>();
  return changes.filter((change) => {
    const id = idOf(change.object);
    const dependent = change.action === 'delete' ? relabelled.has(id) : changed.has(id);
    changed.add(id);
    if (change.action === 'update' && valueAt(change.patch, 'metadata', 'labels') !== undefined) relabelled.add(id);
    return !dependent && (change.action === 'create' || uidOf(change) !== undefined);
  });
}

/** Every delete, and the first change of each other action and kind. */
function sample(changes: readonly Change[]): Change[] {
  const seen = new Set<string>();
  return changes.filter(({ action, object }) => {
    const key = `${action} ${groupKindOf(object)}`;
    const isFirst = !seen.has(key);
    seen.add(key);
    return isFirst || action === 'delete';
  });
}

function send(writer: Writer, change: Change): Promise<unknown> {
  if (change.action === 'create') return writer.create(change.object);
  return change.action === 'update'
    ? writer.patch(change.object, change.patch, change.subresource)
    : writer.delete(change.object);
}

/** A conflict, a 404, a failed request and a webhook that cannot do dry runs say nothing about the real write. */
function isRefusal({ status = 0, message }: ApiError): boolean {
  if (message.includes('does not support dry run')) return false;
  return [400, 403, 422].includes(status) || (status !== 429 && message.includes('denied the request'));
}

export interface Denial {
  change: Change;
  error: ApiError;
  blocker: Finding;
}

/** @blocker denied RBAC, a schema or admission refused a change when it was tried. */
export async function tryOnServer(writer: Writer, changes: readonly Change[], all: boolean): Promise<Denial[]> {
  const trier = writer.dryRun();
  const tried = (all ? triable(changes) : sample(triable(changes))).map(async (change): Promise<Denial[]> => {
    const sent = await attempt(send(trier, change));
    if (sent.ok || !(sent.error instanceof ApiError) || !isRefusal(sent.error)) return [];
    return [{ change, error: sent.error, blocker: finding('denied', change.object, maskText(sent.error.message)) }];
  });
  return (await Promise.all(tried)).flat();
}
