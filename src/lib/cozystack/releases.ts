// The release table: how far each Cozystack release migrates, and where it numbers its migrations differently.
import semverCompare from 'semver/functions/compare.js';
import semverValid from 'semver/functions/valid.js';
import { range } from '../base/collections.ts';

export interface Release {
  /** The stamp once all of its migrations have run. */
  target: number;
  /** Slots that hold other work than usual, by name. Null is a hole: the release has nothing there. */
  differs: Readonly<Record<string, string | null>>;
}

export type ReleaseTable = ReadonlyMap<string, Release>;

function patches(line: string, first: number, last: number, target: number, differs: Release['differs'] = {}) {
  return range(first, last + 1).map((patch): [string, Release] => [`${line}.${patch}`, { target, differs }]);
}

/** Tagged releases only: upstream renumbers a slot until it is released. */
export const RELEASES: ReleaseTable = new Map([
  ...patches('v0.37', 0, 10, 21),
  ...patches('v0.38', 0, 8, 21),
  ...patches('v0.39', 0, 5, 21),
  ...patches('v0.40', 0, 7, 23),
  ...patches('v0.41', 0, 11, 23),
  ...patches('v1.0', 0, 8, 34),
  ...patches('v1.1', 0, 7, 35),
  ...patches('v1.2', 0, 0, 36),
  ...patches('v1.2', 1, 1, 36, { 37: 'postgres-app-version' }),
  ...patches('v1.2', 2, 4, 38, { 36: null }),
  ...patches('v1.3', 0, 6, 39),
  ...patches('v1.4', 0, 0, 40),
  ...patches('v1.4', 1, 6, 42, { 40: null }),
  ...patches('v1.5', 0, 3, 45),
  ...patches('v1.5', 4, 4, 46, { 45: 'seaweedfs-db-repair-and-keep-kubeadm-configs' }),
  ...patches('v1.6', 0, 6, 54),
  ...patches('v1.7', 0, 3, 61),
]);

/** The exact tag counts, since a pre-release can have another target. v1.4.0 shipped with the images of its rc.2. */
export function findRelease(table: ReleaseTable, tag: string): Release | undefined {
  return table.get(tag) ?? (tag === 'v1.4.0-rc.2' ? table.get('v1.4.0') : undefined);
}

/** A version as typed, `1.6.2` or `v1.6.2`, as its tag. */
export function tagOf(typed: string): string {
  return /^\d+\.\d+\.\d+/.test(typed) ? `v${typed}` : typed;
}

/** The highest tagged release below `tag`, or the highest of all if `tag` is no version. */
export function nearestLowerTag(table: ReleaseTable, tag: string): string | undefined {
  const tagged = [...table.keys()].filter((known) => semverValid(known));
  const lower = semverValid(tag) ? tagged.filter((known) => semverCompare(known, tag) < 0) : tagged;
  return lower.sort(semverCompare).at(-1);
}

/** A release that the table lacks has at least the migrations of the one before it. */
export function leastTarget(table: ReleaseTable, tag: string): number {
  return (findRelease(table, tag) ?? table.get(nearestLowerTag(table, tag) ?? ''))?.target ?? 0;
}
