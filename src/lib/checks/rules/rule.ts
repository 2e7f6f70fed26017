import { type Conclusion, skipped } from '../check.ts';
import type { PlatformCheck, PlatformContext } from '../platform/context.ts';
import type { UpgradePath } from '../platform/upgrade-path.ts';

interface ReleaseRule {
  id: string;
  /** The rule applies to an upgrade that crosses any of these. */
  releases: readonly string[];
  run(context: PlatformContext, path: UpgradePath): Promise<Conclusion>;
}

/** A check that stands for a point in the notes of some releases. */
export function releaseRule(rule: ReleaseRule): PlatformCheck {
  return {
    id: rule.id,
    async run(context) {
      const path = await context.path();
      if (path && rule.releases.some((release) => path.crosses(release))) return rule.run(context, path);
      return skipped(path ? 'for releases that are not on this path' : 'needs --to');
    },
  };
}
