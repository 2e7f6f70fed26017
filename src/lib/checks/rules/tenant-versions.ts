import { stringifyJson, valueAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { valuesOf } from '../../cozystack/platform.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { fail, judged, warn } from '../check.ts';
import { edit } from '../kubectl.ts';
import type { UpgradePath } from '../platform/upgrade-path.ts';
import { isBelow } from './kubernetes-minor.ts';
import { releaseRule } from './rule.ts';

const BUMPING_MIGRATION = 46;

export function judgeTenantVersion(app: KubeObject, path: UpgradePath, stamp: number | null) {
  const value = valueAt(valuesOf(app), 'version');
  if (value == null || value === '') return undefined;
  const version = typeof value === 'string' ? value : stringifyJson(value);
  const extras = { kubectl: edit(app) };
  if (isBelow(version, 30) !== false) {
    return fail('unsupported', app, `asks for Kubernetes ${version}, and the chart takes v1.30 or later`, extras);
  }
  const hasFlux = valueAt(valuesOf(app), 'addons', 'fluxcd', 'enabled') === true;
  if (path.crosses('v1.5.0') && hasFlux && isBelow(version, 33)) {
    return fail('flux-addon', app, `runs Kubernetes ${version}, and from v1.5 its Flux add-on needs v1.33`, extras);
  }
  if (!path.crosses('v1.6.0') || !isBelow(version, 31)) return undefined;
  // The migration knows only this spelling.
  if (version === 'v1.30' && stamp !== null && stamp <= BUMPING_MIGRATION) {
    return warn('will-bump', app, `runs Kubernetes v1.30, which migration ${BUMPING_MIGRATION} changes to v1.31`);
  }
  return fail('unsupported', app, `runs Kubernetes ${version}, which v1.6 drops, and no migration moves it`, extras);
}

export const tenantVersions = releaseRule({
  id: 'tenant-versions',
  releases: ['v1.0.0', 'v1.5.0', 'v1.6.0'],
  async run(context, path) {
    const apps = await context.apps('Kubernetes');
    const stamp = path.crosses('v1.6.0') && apps.length ? (await context.stamp()).version : null;
    return judged(
      apps.map((app) => judgeTenantVersion(app, path, stamp)),
      apps.length ? `${count(apps.length, 'tenant cluster')} on a supported version` : 'no tenant clusters',
      {
        unsupported: 'Raise the value `version` of each cluster first, one minor version at a time.',
        'flux-addon': 'Upgrade a cluster with the Flux add-on to v1.33 first.',
        'will-bump': 'If the app is kept in Git, set v1.31 there too, or GitOps moves it back.',
      },
    );
  },
});
