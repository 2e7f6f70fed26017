import { hasEnded, readHook } from '../../cozystack/hook.ts';
import { PLATFORM_NAMESPACE } from '../../cozystack/platform.ts';
import { findRelease, RELEASES } from '../../cozystack/releases.ts';
import { type Stamp, stampRef } from '../../cozystack/stamp.ts';
import { ConfigMap } from '../../kube/kinds.ts';
import { idFor, type KubeObject } from '../../kube/objects.ts';
import { fail, judged } from '../check.ts';
import { edit } from '../kubectl.ts';
import type { PlatformCheck } from './context.ts';

function judgeStamp({ state, object, version }: Stamp, installed: string | undefined) {
  if (state === 'missing') {
    const id = idFor(ConfigMap, stampRef(PLATFORM_NAMESPACE));
    return fail('missing', id, 'does not exist, so the next upgrade would run no migration');
  }
  if (state === 'invalid')
    return fail('invalid', object, 'its data.version is no whole number', { kubectl: edit(object) });
  const target = installed === undefined ? undefined : findRelease(RELEASES, installed)?.target;
  if (target === undefined || version >= target) return undefined;
  const message = `is at ${version}, but ${installed ?? ''} ends at ${target}: the last upgrade never finished`;
  return fail('behind', object, message, { kubectl: 'cozy migrate run --dry-run' });
}

function judgeHook(hook: KubeObject | undefined) {
  if (!hook || hasEnded(hook)) return undefined;
  return fail('running', hook, 'has not ended: an upgrade is running its migrations', {
    kubectl: `logs job/${hook.metadata.name} -n ${PLATFORM_NAMESPACE} --follow`,
  });
}

export const stamp: PlatformCheck = {
  id: 'stamp',
  async run(context) {
    const [found, installed, hook] = await Promise.all([
      context.stamp(),
      context.installed(),
      readHook(context.reader, PLATFORM_NAMESPACE),
    ]);
    return judged(
      [judgeStamp(found, installed), judgeHook(hook)],
      `at ${found.version ?? ''}, and no hook is running`,
      {
        missing:
          'Create the stamp again, with data.version set to the target of the last release that was fully installed.',
        invalid: 'Set data.version to the target of the last release that was fully installed.',
        behind: 'Finish that upgrade first: `kubectl cozy migrate run` does the migrations that are left.',
        running: 'Wait for the hook to end.',
      },
    );
  },
};
