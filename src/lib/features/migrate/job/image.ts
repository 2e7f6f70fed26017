// Which image a delegated slot runs on.
import { stringAt } from '../../../base/json.ts';
import { containersOf, envOf } from '../../../cozystack/images.ts';
import { parseVersionNumber } from '../../../cozystack/stamp.ts';
import type { Survey } from '../survey.ts';

/** It gets cluster-admin, so a tag that can be moved will not do. */
export function isPinned(image: string): boolean {
  return /^[^\s@]+@sha256:[0-9a-f]{64}$/.test(image);
}

/** The release's own image. One left by an earlier upgrade may lack the script, or number it differently. */
export async function discoverImage(survey: Survey, slot: number): Promise<string | undefined> {
  const [revision, clusterTarget] = await Promise.all([survey.revision(), survey.clusterTarget()]);
  const [hook] = containersOf(survey.hook);
  const candidates = [
    await revision?.settings(),
    { image: stringAt(hook, 'image'), target: parseVersionNumber(envOf(hook, 'TARGET_VERSION')) },
  ];
  return candidates.find((candidate) => {
    const { image = '', target = 0 } = candidate ?? {};
    return isPinned(image) && target > slot && target === (clusterTarget?.version ?? target);
  })?.image;
}
