// The operator's Deployment changes before anything is fetched. If the new charts never come, migrated objects are
// left under the old ones.
import { OCIRepository } from '../cozystack/kinds.ts';
import { readOperator, requestOf, versionMismatch } from '../cozystack/operator.ts';
import { PLATFORM_SOURCE, whyNotFetched } from './source.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';

/** @blocker not-fetched The requested release is not fetched, so migrated objects could be left under old charts. */
export async function sourceBlockers(reader: Reader, namespace: string): Promise<Finding[]> {
  const [operator, repository] = await Promise.all([
    readOperator(reader, namespace),
    find(reader, OCIRepository, { namespace, name: PLATFORM_SOURCE }),
  ]);
  const cause = repository && whyNotFetched(repository, requestOf(operator).digest);
  const mismatch = operator && versionMismatch(operator);
  return [
    ...(cause ? [finding('not-fetched', repository, `the requested release has not been fetched; ${cause}`)] : []),
    ...(mismatch ? [mismatch] : []),
  ];
}
