// The next step for each root cause.
import { PLATFORM_PACKAGE } from '../../../cozystack/platform.ts';
import type { NextStep } from '../../../base/errors.ts';
import type { Root } from '../roots.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { placeOf } from '../../../kube/objects.ts';

export function adviceFor(root: Root): NextStep {
  const { kind, name, namespace } = root;
  // Cozystack has a Bucket kind of its own, and k3s a HelmChart.
  const group = kind === 'Bucket' || kind === 'HelmChart' ? '.source.toolkit.fluxcd.io' : '';
  const object = `${kind.toLowerCase()}${group} ${name}${namespace ? ` -n ${namespace}` : ''}`;
  const describe = kubectl(`describe ${object}`);
  const history = kubectl(`cozy extension history ${placeOf(root)}${namespace ? '' : ` --kind ${kind.toLowerCase()}`}`);
  const controller =
    { HelmRelease: 'helm-controller', ClusterExtension: 'operator-controller' }[kind] ?? 'the operator';
  const step = (next: string, ...commands: string[]): NextStep => ({ next, commands });
  switch (root.cause) {
    case 'missing':
      return step(`Create this ${kind}, or correct what refers to it.`);
    case 'disabled':
      return kind === 'Package'
        ? step(
            `Take it out of bundles.disabledPackages in Package ${PLATFORM_PACKAGE.name}, or disable what needs it too.`,
          )
        : step('Switch its component on again in its Package, or drop the dependency on it.');
    case 'cycle':
      return step('Remove one of the dependsOn entries between these.');
    case 'unknown':
      return step('Restore the access, or the record, that is named above. Until then its state is not known.');
    case 'terminating':
      return step('See which finalizer it is waiting for:', describe);
    // Resuming a release, and Helm's own uninstall and rollback, can each delete a claim.
    case 'suspended':
      return step('Find out who suspended it, and why. Resuming applies all that has changed since.', describe);
    case 'stuck':
      return step(`See whether ${controller} is still working on it, in its log, and what it last did:`, history);
    case 'progressing':
    case 'stale':
      return step(`Give it time. If nothing moves, check that ${controller} is running.`);
    case 'blocked':
      return step('What it waits for looks ready, so it should go on at its next retry. If not, look at it:', describe);
    case 'inconsistent':
      return kind === 'Package'
        ? step('Set spec.variant to one that its source has:', kubectl(`get packagesource ${name} -o yaml`))
        : step('Storage may have been changed by hand. See its history:', history);
    default:
      return step('Look at it:', ...(root.progressing?.revision === undefined ? [] : [history]), describe);
  }
}
