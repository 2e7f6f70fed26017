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

function judge(repository: KubeObject, { digest, ref }: OperatorRequest): Pending | undefined {
  const other = Object.entries(ref).find(([key, value]) => stringAt(repository, 'spec', 'ref', key) !== value);
  if (other && digest === undefined)
    return awaited('not-fetched', repository, `it does not yet ask for ${other.join(' ')}`);
  const cause = whyNotFetched(repository, digest);
  // A failure to pull what it asked for before says nothing of this release.
  const asksForIt = digest === undefined || stringAt(repository, 'spec', 'ref', 'digest') === digest;
  return cause === undefined
    ? undefined
    : (asksForIt && isFailing(repository) ? failed : awaited)('not-fetched', repository, cause);
}

export function judgeSource(source: KubeObject | undefined, request: OperatorRequest): Pending | undefined {
  return source ? judge(source, request) : absent(PLATFORM_SOURCE);
}

/** With a tag or a branch, the revision that `source` has fetched stands for the digest. */
export function judgePackages(
  packages: KubeObject | undefined,
  source: KubeObject | undefined,
  request: OperatorRequest,
): Pending | undefined {
  if (!packages) return absent(PACKAGES_SOURCE);
  const pending = judge(packages, request);
  const [has, wanted] = [fetchedRevision(packages), fetchedRevision(source)];
  if (pending || request.digest !== undefined || (has !== undefined && has === wanted)) return pending;
  const message = `it has fetched ${shortDigest(has ?? 'nothing')}, and ${PLATFORM_SOURCE} ${shortDigest(wanted ?? 'nothing')}`;
  return awaited('not-fetched', packages, message);
}
