// KubeVirt's kinds, and what an eviction does to a VM.
import { stringAt } from '../base/json.ts';
import { defineKind } from '../kube/kinds.ts';
import { isTrue, type KubeObject, labelOf } from '../kube/objects.ts';
import { list, type Reader } from '../kube/reader.ts';

export const KubeVirt = defineKind('kubevirt.io/v1', 'KubeVirt');
export const VirtualMachine = defineKind('kubevirt.io/v1', 'VirtualMachine');
export const VirtualMachineInstance = defineKind('kubevirt.io/v1', 'VirtualMachineInstance');
export const VirtualMachineInstanceMigration = defineKind('kubevirt.io/v1', 'VirtualMachineInstanceMigration');

/** On a node. It is `false` while virt-handler is down there. */
export const SCHEDULABLE_LABEL = 'kubevirt.io/schedulable';

export async function readClusterStrategy(reader: Reader): Promise<string | undefined> {
  const [kubeVirt] = await list(reader, KubeVirt);
  return stringAt(kubeVirt, 'spec', 'configuration', 'evictionStrategy') || undefined;
}

export function evictionStrategyOf(instance: KubeObject, clusterStrategy: string | undefined): string {
  return stringAt(instance, 'spec', 'evictionStrategy') || clusterStrategy || 'None';
}

export function isMigratable(instance: KubeObject): boolean {
  return isTrue(instance, 'LiveMigratable');
}

/** The pod in which a VM runs. */
export function isLauncher(pod: KubeObject): boolean {
  return labelOf(pod, 'kubevirt.io') === 'virt-launcher';
}
