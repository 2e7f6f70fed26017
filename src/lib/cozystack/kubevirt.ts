import { defineKind } from '../kube/kinds.ts';

export const KubeVirt = defineKind('kubevirt.io/v1', 'KubeVirt');
export const VirtualMachine = defineKind('kubevirt.io/v1', 'VirtualMachine');
export const VirtualMachineInstance = defineKind('kubevirt.io/v1', 'VirtualMachineInstance');
