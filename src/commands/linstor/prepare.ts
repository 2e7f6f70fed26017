import { EXIT, type ExitCode } from '../../lib/base/errors.ts';
import { WriteCommand } from '../../lib/cli/command.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { budgetFlags, linstorNamespaceFlag } from '../../lib/cli/flags/linstor.ts';
import { planView, question, resultView, unchangedView } from '../../lib/features/linstor/views/prepare.ts';
import { prepareFlags } from '../../lib/cli/flags/linstor-prepare.ts';
import { showProgress, showTimeOut } from '../../lib/features/linstor/views/wait.ts';
import { LINSTOR_NAMESPACE, linstorIn } from '../../lib/features/linstor/controller.ts';
import { Preparation, reportOf } from '../../lib/features/linstor/prepare/apply.ts';
import { assignDisks, parseDevices } from '../../lib/features/linstor/prepare/devices.ts';
import { hasWork, planAgain, readPlan, refusalOf } from '../../lib/features/linstor/prepare/plan.ts';
import { waitForLinstor } from '../../lib/features/linstor/wait.ts';

export default class LinstorPrepare extends WriteCommand<typeof LinstorPrepare> {
  static override summary = 'Create the storage pools, the StorageClasses and the MetalLB pool of a new cluster.';
  static override description =
    'Waits as wait-ready does, shows the plan and asks. LINSTOR overwrites each disk, so there is no default device ' +
    'and a disk that is not blank is refused. What exists is never changed, so the command can be run again.';
  static override examples = [
    '<%= config.bin %> <%= command.id %> --device /dev/sdb --dry-run',
    {
      description: 'One node has another disk, and load balancers get addresses:',
      command:
        '<%= config.bin %> <%= command.id %> --device /dev/sdb --device node3=/dev/nvme1n1 --metallb-addresses 192.0.2.200-192.0.2.250',
    },
  ];
  static override flags = { namespace: linstorNamespaceFlag, ...prepareFlags, ...budgetFlags };

  async run(): Promise<ExitCode> {
    const { namespace = LINSTOR_NAMESPACE, pool, provider, wipe, replicas, timeout: timeoutMs } = this.flags;
    const devices = parseDevices(this.flags.device ?? []);
    const cluster = await this.connect();
    const options = { namespace, timeoutMs, nodesTimeoutMs: this.flags['nodes-timeout'], probe: 'exec' } as const;
    const waited = await waitForLinstor(cluster, options, (progress) => showProgress(terminal, progress));
    if (!waited.ready) throw showTimeOut(terminal, waited, namespace);

    const linstor = linstorIn(cluster, namespace);
    const disks = assignDisks(devices, waited.nodes);
    const metalLbAddresses = this.flags['metallb-addresses'];
    terminal.progress('Reading the pools and disks');
    const plan = await readPlan(linstor, { disks, pool, provider, wipe, replicas, metalLbAddresses });
    this.showPlan(cluster, planView(plan, this.wide));
    if (plan.blockers.length && !this.flags['dry-run']) {
      this.report(reportOf(plan, []), () => []);
      throw refusalOf(plan);
    }
    if (this.flags['dry-run'] || !hasWork(plan)) {
      this.report(reportOf(plan, plan.changes), () => unchangedView(plan));
      return plan.blockers.length ? EXIT.attention : EXIT.done;
    }

    await this.confirm(question(plan));
    const agreed = this.flags.yes ? plan : await planAgain(linstor, plan);
    const preparation = new Preparation(cluster, namespace, agreed, terminal);
    const report = () => this.report(preparation.report, (result, wide) => resultView(result, plan, wide));
    await preparation.run(timeoutMs).finally(report);
    return EXIT.done;
  }
}
