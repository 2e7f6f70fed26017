// The layers `source` and `packages`.
import { stringAt } from '../../base/json.ts';
import { OCIRepository } from '../../cozystack/kinds.ts';
import type { OperatorRequest } from '../../cozystack/operator.ts';
import { PLATFORM_NAMESPACE } from '../../cozystack/platform.ts';
import { idFor, type KubeObject } from '../../kube/objects.ts';
import { fetchedRevision, isFailing, PACKAGES_SOURCE, PLATFORM_SOURCE, shortDigest, whyNotFetched } from '../source.ts';
import { awaited, failed, type Pending } from './layer.ts';

function absent(name: string): Pending {
  return awaited('missing', idFor(OCIRepository, { namespace: PLATFORM_NAMESPACE, name }), 'it does not exist');
}

/** `writer` is what sets its `spec.ref`. A failure to pull what it asked for before says nothing of this release. */
function judge(repository: KubeObject, { digest, ref }: OperatorRequest, writer: string): Pending | undefined {
  const wanted = Object.entries(digest === undefined ? ref : { digest });
  const [, other] = wanted.find(([key, value]) => stringAt(repository, 'spec', 'ref', key) !== value) ?? [];
  if (other) return awaited('not-fetched', repository, `${writer} has not yet pointed it at ${shortDigest(other)}`);
  const cause = whyNotFetched(repository, digest);
  return cause === undefined ? undefined : (isFailing(repository) ? failed : awaited)('not-fetched', repository, cause);
}

export function judgeSource(source: KubeObject | undefined, request: OperatorRequest): Pending | undefined {
  return source ? judge(source, request, 'the operator') : absent(PLATFORM_SOURCE);
}

/** With a tag or a branch, the revision that `source` has fetched stands for the digest. */
export function judgePackages(
  packages: KubeObject | undefined,
  source: KubeObject | undefined,
  request: OperatorRequest,
): Pending | undefined {
  if (!packages) return absent(PACKAGES_SOURCE);
  const pending = judge(packages, request, 'the platform chart');
  const [has, wanted] = [fetchedRevision(packages), fetchedRevision(source)];
  if (pending || request.digest !== undefined || (has !== undefined && has === wanted)) return pending;
  const message = `it has fetched ${shortDigest(has ?? 'nothing')}, and ${PLATFORM_SOURCE} ${shortDigest(wanted ?? 'nothing')}`;
  return awaited('not-fetched', packages, message);
}
