import { stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { isTrue, type KubeObject } from '../../kube/objects.ts';
import { list } from '../../kube/reader.ts';
import { fail, judged, warn } from '../check.ts';
import { KubeVirt, VirtualMachineInstance } from '../../cozystack/kubevirt.ts';
import { describe } from '../kubectl.ts';
import { citing, isFinished } from '../../health/status.ts';
import type { NodeCheck } from './context.ts';

/** What an eviction does to a VM; undefined if it migrates. */
export function judgeEviction(vm: KubeObject, defaultStrategy: string | undefined) {
  const strategy = stringAt(vm, 'spec', 'evictionStrategy') || defaultStrategy || 'None';
  if (strategy === 'None') return warn('shutdown', vm, 'will be shut down: its eviction strategy is None');
  if (strategy === 'External') return warn('external', vm, 'is left to its own controller, which may restart it');
  if (isTrue(vm, 'LiveMigratable')) return undefined;
  if (strategy === 'LiveMigrate') {
    const message = citing(vm, 'LiveMigratable', 'must live-migrate, and cannot');
    return fail('not-migratable', vm, message, { kubectl: describe(vm) });
  }
  if (strategy !== 'LiveMigrateIfPossible') return undefined;
  return warn('shutdown', vm, citing(vm, 'LiveMigratable', 'will be shut down, as it cannot live-migrate'));
}

export const vms: NodeCheck = {
  id: 'vms',
  async run(context) {
    const [here, [kubeVirt]] = await Promise.all([
      context.reader.collect(VirtualMachineInstance, {}, (vm) =>
        stringAt(vm, 'status', 'nodeName') === context.name && !isFinished(vm) ? vm : undefined,
      ),
      list(context.reader, KubeVirt),
    ]);
    const defaultStrategy = stringAt(kubeVirt, 'spec', 'configuration', 'evictionStrategy');
    const verdicts = here.map((vm) => judgeEviction(vm, defaultStrategy));
    const stranded = verdicts.includes(undefined) && (await context.destinations()).size === 0;
    const findings = here.map(
      (vm, index) =>
        verdicts[index] ??
        (stranded ? fail('nowhere-to-go', vm, 'would migrate, but no other node is Ready and uncordoned') : undefined),
    );
    return judged(findings, here.length ? `${count(here.length, 'VM')} can live-migrate` : 'no VMs run here', {
      'not-migratable': 'Its eviction is refused for ever. Remove the cause, or agree with its owner to stop the VM.',
      'nowhere-to-go': 'Bring another node back, or uncordon one.',
      shutdown: 'Tell the owners of the VMs that will be shut down.',
      external: 'Tenant workers are drained and replaced by their controller: see that their clusters can spare one.',
    });
  },
};
