import { Failure } from '../base/errors.ts';
import { count, someOf } from '../base/words.ts';
import { type Block, strong } from '../report/text.ts';
import type { SavedSnapshot } from './save.ts';

const MOST_CAUSES = 10;

export function savedView({ file, objects, kinds, bytes }: SavedSnapshot & { file: string }): Block[] {
  const size = bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  return [
    ['Saved ', strong(file), `: ${count(objects, 'object')} of ${count(kinds, 'kind')}, ${size}.`],
    'Every value that no rule of the plugin reads is hidden.',
    "Names, labels, addresses and controllers' messages remain, with credentials masked.",
  ];
}

export function incomplete(file: string, missing: SavedSnapshot['missing']): Failure {
  const others = missing.slice(MOST_CAUSES).map(({ what }) => what);
  return new Failure(`${file} is incomplete, so whatever needs these reads is unknown on it`, {
    details: [
      ...missing.slice(0, MOST_CAUSES).map(({ message }) => message),
      ...(others.length ? [`Also missing: ${someOf(others, Infinity)}`] : []),
    ],
    next: missing.some(({ needsPermission }) => needsPermission)
      ? 'deploy/rbac/grants/snapshot.yaml and read-exec-*.yaml grant all that a snapshot needs.'
      : missing.flatMap(({ next }) => next ?? [])[0],
  });
}
