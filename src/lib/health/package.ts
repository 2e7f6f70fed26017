// What a Cozystack Package says of itself, and which HelmReleases it should have.
import { listAt, recordAt, stringAt, stringsAt, valueAt } from '../base/json.ts';
import { PLATFORM_PACKAGE, platformValues } from '../cozystack/platform.ts';
import { conditionOf, type KubeObject, type Ref } from '../kube/objects.ts';
import { basicStatusOf, type ControllerStatus, phaseOfReady } from './state.ts';

const WAITS = ['DependenciesNotReady', 'DependencyNotReady', 'SourceNotReady', 'ArtifactFailed'];

/** Ready=True says only that its HelmReleases were written. */
export interface PackageStatus extends ControllerStatus {
  kind: 'Package';
  variant: string;
  ignoredDependencies: string[];
  switchedOff: string[];
  /** Only the platform's own Package has any. */
  disabledPackages: string[];
}

export interface Variant {
  name: string;
  dependsOn: string[];
  /** One without a `release` is only built: the chart of an app. */
  components: { name: string; release: Ref | undefined }[];
}

export function packageStatusOf(object: KubeObject): PackageStatus {
  const ready = conditionOf(object, 'Ready');
  const basic = basicStatusOf(object, ready);
  const components = recordAt(object, 'spec', 'components') ?? {};
  const isPlatform = object.metadata.name === PLATFORM_PACKAGE.name;
  return {
    kind: 'Package',
    phase: phaseOfReady(ready, WAITS),
    cause: basic.message,
    retrying: false,
    behind: false,
    variant: stringAt(object, 'spec', 'variant') || 'default',
    ignoredDependencies: stringsAt(object, 'spec', 'ignoreDependencies'),
    switchedOff: Object.keys(components).filter((name) => valueAt(components, name, 'enabled') === false),
    disabledPackages: isPlatform ? stringsAt(platformValues(object), 'bundles', 'disabledPackages') : [],
    ...basic,
  };
}

export function variantsOf(packageSource: KubeObject): Variant[] {
  return listAt(packageSource, 'spec', 'variants').map((variant) => ({
    name: stringAt(variant, 'name') ?? '',
    dependsOn: stringsAt(variant, 'dependsOn'),
    components: listAt(variant, 'components').map((component) => {
      const install = recordAt(component, 'install');
      const name = stringAt(component, 'name') ?? '';
      const release = { namespace: stringAt(install, 'namespace'), name: stringAt(install, 'releaseName') || name };
      return { name, release: install && release };
    }),
  }));
}

export function variantIn(variants: readonly Variant[] | undefined, status: PackageStatus): Variant | undefined {
  return variants?.find(({ name }) => name === status.variant);
}

export function expectedReleases(variant: Variant | undefined, { switchedOff }: PackageStatus): Ref[] {
  return (variant?.components ?? []).flatMap(({ name, release }) =>
    release && !switchedOff.includes(name) ? [release] : [],
  );
}
