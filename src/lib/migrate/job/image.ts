// Which image a delegated slot runs on.
import { stringAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { containersOf, envOf, imageTag } from '../../cozystack/images.ts';
import { findRelease, type ReleaseTable } from '../../cozystack/releases.ts';
import { parseVersionNumber } from '../../cozystack/stamp.ts';
import { type Finding, finding } from '../../report/finding.ts';
import type { SlotStep } from '../agenda.ts';
import type { MigrationState } from '../state.ts';

/** It gets cluster-admin, so a tag that can be moved will not do. */
export function isPinned(image: string): boolean {
  return /^[^\s@]+@sha256:[0-9a-f]{64}$/.test(image);
}

/** The release's own image. One left by an earlier upgrade may lack the script, or number it differently. */
export async function discoverImage(state: MigrationState, slot: number): Promise<string | undefined> {
  const [revision, clusterTarget] = await Promise.all([state.revision(), state.clusterTarget()]);
  const [hook] = containersOf(state.hook);
  const candidates = [
    await revision?.settings(),
    { image: stringAt(hook, 'image'), target: parseVersionNumber(envOf(hook, 'TARGET_VERSION')) },
  ];
  return candidates.find((candidate) => {
    const { image = '', target = 0 } = candidate ?? {};
    return isPinned(image) && target > slot && target === (clusterTarget?.version ?? target);
  })?.image;
}

/**
 * For the slots that need a new Job. `image` is the one that was asked for.
 * @blocker no-image A delegated slot has no image.
 * @blocker wrong-image Its image is of a release that lacks the slot.
 */
export function imageBlockers(
  steps: readonly SlotStep[],
  { image, table }: { image: string | undefined; table: ReleaseTable },
): Finding[] {
  const delegated = steps.filter(({ mode, followsJob }) => mode === 'delegated' && !followsJob);
  const blocker = (reason: string, stopped: readonly SlotStep[], message: (slots: string) => string) =>
    stopped.length ? [finding(reason, null, message(someOf(stopped.map(({ slot }) => String(slot.slot)))))] : [];
  const tag = imageTag(image) ?? '';
  const release = findRelease(table, tag);
  return [
    ...blocker(
      'no-image',
      delegated.filter((step) => !step.image),
      (slots) =>
        `only the release's own image can run migration ${slots}, and the cluster names none that fits; pass --image REPOSITORY@sha256:DIGEST`,
    ),
    ...blocker(
      'wrong-image',
      delegated.filter(({ slot: { slot } }) => release && (release.target <= slot || release.differs[slot] === null)),
      (slots) =>
        `the image is that of ${tag}, which has no migration ${slots}; pass the image of the release that you are upgrading to`,
    ),
  ];
}
