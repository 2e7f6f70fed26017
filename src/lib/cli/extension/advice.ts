// The next step for each root cause.
import { PLATFORM_PACKAGE } from '../../cozystack/platform.ts';
import type { Extension } from '../../extension/assess.ts';
import type { Root } from '../../extension/roots.ts';
import { helm, kubectl } from '../../kube/command-lines.ts';
import { placeOf } from '../../kube/objects.ts';

function stuckAdvice({ storage, progressing, installed, revision }: Extension, controller: string): string {
  if (storage?.type !== 'helm') return `See whether ${controller} is still working on it, in its log.`;
  const release = `${storage.release ?? ''} -n ${storage.namespace ?? ''}`;
  const ifIdle = `If ${controller}'s log shows that it is no longer working on this`;
  if (progressing?.status === 'uninstalling') return `${ifIdle}, finish with ${helm(`uninstall ${release}`)}.`;
  if (!installed) return `${ifIdle}, restart it: it unlocks a pending release when it next reconciles.`;
  return `${ifIdle}, go back to the installed revision: ${helm(`rollback ${release} ${revision ?? ''}`)}.`;
}

export function adviceFor(root: Root, extension: Extension | undefined): string {
  const { kind, name, namespace } = root;
  // Cozystack has a Bucket kind of its own, and k3s a HelmChart.
  const group = kind === 'Bucket' || kind === 'HelmChart' ? '.source.toolkit.fluxcd.io' : '';
  const object = `${kind.toLowerCase()}${group} ${name}${namespace ? ` -n ${namespace}` : ''}`;
  const describe = kubectl(`describe ${object}`);
  const history = kubectl(`cozy extension history ${placeOf(root)}${namespace ? '' : ` --kind ${kind.toLowerCase()}`}`);
  const controller =
    { HelmRelease: 'helm-controller', ClusterExtension: 'operator-controller' }[kind] ?? 'the operator';
  switch (root.cause) {
    case 'missing':
      return `Create this ${kind}, or correct what refers to it.`;
    case 'disabled':
      return kind === 'Package'
        ? `Take it out of bundles.disabledPackages in Package ${PLATFORM_PACKAGE.name}, or disable what needs it too.`
        : 'Switch its component on again in its Package, or drop the dependency on it.';
    case 'cycle':
      return 'Remove one of the dependsOn entries between these.';
    case 'unknown':
      return 'Restore the access, or the record, that is named above. Until then its state is not known.';
    case 'terminating':
      return `See which finalizer it is waiting for: ${describe}.`;
    case 'suspended':
      return `Find out why it was suspended. To resume: ${kubectl(`patch ${object} --type merge -p {"spec":{"suspend":false}}`)}.`;
    case 'stuck':
      return extension ? stuckAdvice(extension, controller) : `See ${describe}.`;
    case 'progressing':
    case 'stale':
      return `Give it time. If nothing moves, check that ${controller} is running.`;
    case 'blocked':
      return `What it waits for looks ready, so it should go on at its next retry. If not, see ${describe}.`;
    case 'inconsistent':
      return kind === 'Package'
        ? `Set spec.variant to one that ${kubectl(`get packagesource ${name} -o yaml`)} shows.`
        : `Storage may have been changed by hand: see ${history}.`;
    default:
      return root.progressing?.revision === undefined ? `See ${describe}.` : `See ${history} and ${describe}.`;
  }
}
