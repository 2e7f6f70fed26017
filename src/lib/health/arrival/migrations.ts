import { hasEnded, hookBlockers, readHook } from '../../cozystack/hook.ts';
import { containersOf, envOf } from '../../cozystack/images.ts';
import { Package } from '../../cozystack/kinds.ts';
import { releaseNamedBy } from '../../cozystack/operator.ts';
import { isUnmigrated, PLATFORM_NAMESPACE, PLATFORM_PACKAGE } from '../../cozystack/platform.ts';
import { findRelease, leastTarget, type ReleaseTable } from '../../cozystack/releases.ts';
import { parseVersionNumber, readStamp, stampRef } from '../../cozystack/stamp.ts';
import { ConfigMap } from '../../kube/kinds.ts';
import { idFor, isTrue, type KubeObject } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { citing } from '../status.ts';
import { awaited, failed, type Layer, layerOf } from './layer.ts';

function hookTarget(hook: KubeObject | undefined): number | undefined {
  return parseVersionNumber(envOf(containersOf(hook)[0], 'TARGET_VERSION'));
}

/**
 * For a release that the table lacks this is a lower bound. That is enough: the platform release is not healthy on its
 * new chart before that chart's hook has ended.
 */
function targetOf(table: ReleaseTable, release: string | undefined, hook: KubeObject | undefined): number {
  const known = release === undefined ? undefined : findRelease(table, release);
  if (known) return known.target;
  return Math.max(release && releaseNamedBy(release) ? leastTarget(table, release) : 0, hookTarget(hook) ?? 0);
}

/** Its progress is the stamp, out of the target. */
export async function readMigrations(reader: Reader, table: ReleaseTable, release: string | undefined): Promise<Layer> {
  if (isUnmigrated(await find(reader, Package, PLATFORM_PACKAGE))) return layerOf('migrations', []);
  const [{ version }, hook] = await Promise.all([
    readStamp(reader, PLATFORM_NAMESPACE),
    readHook(reader, PLATFORM_NAMESPACE),
  ]);
  const target = targetOf(table, release, hook);
  const stamp = idFor(ConfigMap, stampRef(PLATFORM_NAMESPACE));
  const judge = async () => {
    if (hook && !hasEnded(hook)) {
      const [stuck] = (await hookBlockers(reader, hook)).filter(({ commands }) => commands);
      return stuck
        ? { ...failed('cannot-start', hook, stuck.message), commands: stuck.commands }
        : awaited('running', hook, "Cozystack's own migrations are running");
    }
    if (version === null) return failed('no-stamp', stamp, 'it is absent, or holds no whole number');
    if (version >= target) return undefined;
    return hook && isTrue(hook, 'Failed') && hookTarget(hook) === target
      ? failed('hook-failed', hook, citing(hook, 'Failed', `it has failed, with the stamp at ${version}`))
      : awaited('behind', stamp, `the stamp is at ${version}, and must reach ${target}`);
  };
  const ready = version ?? 0;
  return { ...layerOf('migrations', [await judge()]), ready, total: Math.max(target, ready) };
}
