// The objects that lead from a repository to a HelmRelease's chart.
import { listAt, recordAt, stringAt, stringsAt } from '../../base/json.ts';
import { isSuspended } from '../../cozystack/platform.ts';
import { shown } from '../../helm/details.ts';
import { conditionOf, idOf, type KubeObject, type Ref } from '../../kube/objects.ts';

export interface Link extends Ref {
  kind: string;
}

export interface Source {
  id: string;
  /** Undefined if it is whole. */
  fault: 'failing' | 'suspended' | undefined;
  message: string | undefined;
  upstream: Link | undefined;
}

export interface Variant {
  name: string | undefined;
  dependsOn: string[];
  /** The components that are installed, each with its HelmRelease. */
  components: { name: string; release: Ref }[];
}

export interface PackageDefinition extends Source {
  variants: Variant[];
}

function linkOf(reference: unknown, namespace: string | undefined): Link | undefined {
  const [kind, name] = [stringAt(reference, 'kind'), stringAt(reference, 'name')];
  return kind && name ? { kind, namespace: stringAt(reference, 'namespace') || namespace, name } : undefined;
}

export function firstLinkOf(release: KubeObject): Link | undefined {
  const { namespace = '', name } = release.metadata;
  const chartRef = recordAt(release, 'spec', 'chartRef');
  if (chartRef) return linkOf(chartRef, namespace);
  const sourceNamespace = stringAt(release, 'spec', 'chart', 'spec', 'sourceRef', 'namespace');
  return { kind: 'HelmChart', namespace: sourceNamespace || namespace, name: `${namespace}-${name}` };
}

export function sourceOf(object: KubeObject): Source {
  const { kind } = object;
  const ready = conditionOf(object, 'Ready');
  const onlyHasToExist = kind === 'HelmRepository' && stringAt(object, 'spec', 'type') === 'oci';
  const lacksArtifact = kind !== 'PackageSource' && !recordAt(object, 'status', 'artifact');
  const broken = !onlyHasToExist && (ready?.status === 'False' || lacksArtifact);
  const leadsOn = kind === 'HelmChart' || kind === 'PackageSource';
  return {
    id: idOf(object),
    fault: broken ? (isSuspended(object) ? 'suspended' : 'failing') : undefined,
    message: shown(ready?.message),
    upstream: leadsOn ? linkOf(recordAt(object, 'spec', 'sourceRef'), object.metadata.namespace) : undefined,
  };
}

function variantOf(variant: unknown): Variant {
  const components = listAt(variant, 'components').flatMap((component) => {
    const install = recordAt(component, 'install');
    const name = stringAt(component, 'name') ?? '';
    const release = { namespace: stringAt(install, 'namespace'), name: stringAt(install, 'releaseName') || name };
    return install ? [{ name, release }] : [];
  });
  return { name: stringAt(variant, 'name'), dependsOn: stringsAt(variant, 'dependsOn'), components };
}

export function packageDefinitionOf(packageSource: KubeObject): PackageDefinition {
  return { ...sourceOf(packageSource), variants: listAt(packageSource, 'spec', 'variants').map(variantOf) };
}
