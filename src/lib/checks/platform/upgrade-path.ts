import SemVer from 'semver/classes/semver.js';
import semverValid from 'semver/functions/valid.js';
import { tagOf } from '../../cozystack/releases.ts';

/** The tag of `1.6.2`, `v1.6.2` or `v1.6.0-rc.1`; undefined for what is no version, such as `latest`. */
export function versionTag(text: string): string | undefined {
  const tag = tagOf(text);
  return /^v\S+$/.test(tag) && semverValid(tag) ? tag : undefined;
}

// A pre-release counts as its release: the chart of v1.4.0 names v1.4.0-rc.2.
const compare = (a: string, b: string) => new SemVer(a).compareMain(b);
export const isBefore = (a: string, b: string) => compare(a, b) < 0;
export const isSame = (a: string, b: string) => compare(a, b) === 0;

export class UpgradePath {
  constructor(
    readonly from: string,
    readonly to: string,
  ) {}

  /** Whether the upgrade brings `release`, be it as the target or on the way there. */
  crosses(release: string): boolean {
    return isBefore(this.from, release) && !isBefore(this.to, release);
  }
}
