import { phaseOf } from '../../kube/objects.ts';
import { judged, warn } from '../check.ts';
import { VirtualMachineInstance } from '../../cozystack/kubevirt.ts';
import { releaseRule } from './rule.ts';

export const vmRestart = releaseRule({
  id: 'vm-restart',
  releases: ['v1.4.0'],
  async run({ reader }) {
    const findings = await reader.collect(VirtualMachineInstance, {}, (vm) =>
      phaseOf(vm) === 'Running'
        ? warn('cold-restart', vm, 'cannot live-migrate after KubeVirt goes from 1.6 to 1.8, until it is restarted')
        : undefined,
    );
    return judged(findings, 'no running VMs', {
      'cold-restart': 'Plan a restart of each (`virtctl restart`) after the upgrade, and before any node is drained.',
    });
  },
});
