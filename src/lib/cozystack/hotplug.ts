// From v1.7 KubeVirt unplugs each hot-plugged volume that a running VM's own spec does not list.
import { listAt, stringAt, valueAt } from '../base/json.ts';
import { type KubeObject, phaseOf, type Ref } from '../kube/objects.ts';
import { VirtualMachine } from './kubevirt.ts';

/** The VirtualMachine that controls an instance. */
export function ownerOfInstance({ metadata }: KubeObject): Ref | undefined {
  const owner = metadata.ownerReferences?.find(
    ({ controller, kind, apiVersion }) =>
      controller === true && kind === VirtualMachine.kind && apiVersion.startsWith('kubevirt.io/'),
  );
  return owner && { namespace: metadata.namespace, name: owner.name };
}

/** The entries of `spec.volumes`; none unless the instance is running. */
export function hotpluggedVolumes(instance: KubeObject): unknown[] {
  if (phaseOf(instance) !== 'Running') return [];
  return listAt(instance, 'spec', 'volumes').filter((volume) =>
    ['dataVolume', 'persistentVolumeClaim'].some((source) => valueAt(volume, source, 'hotpluggable') === true),
  );
}

/** Those of the instance's hot-plugged volumes that its VM does not list. */
export function unlistedVolumes(instance: KubeObject, vm: KubeObject): unknown[] {
  const listed = listAt(vm, 'spec', 'template', 'spec', 'volumes').map((volume) => stringAt(volume, 'name'));
  return hotpluggedVolumes(instance).filter((volume) => !listed.includes(stringAt(volume, 'name')));
}
