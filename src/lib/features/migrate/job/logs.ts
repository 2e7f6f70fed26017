import { attempt } from '../../../base/errors.ts';
import { listAt, stringAt } from '../../../base/json.ts';
import type { Reporter } from '../../../report/reporter.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { Pod } from '../../../kube/kinds.ts';
import type { LiveReader } from '../../../kube/live-reader.ts';
import { type Observed, phaseOf } from '../../../kube/objects.ts';
import { list } from '../../../kube/reader.ts';

/** Passes a Job's log on, each line once. */
export class JobLog {
  /** Why the pod has not started, such as `ImagePullBackOff`. */
  waitingFor: string | undefined;
  /** Set while the log cannot be read. That does not stop the Job, so it is only a warning. */
  warning: Finding | undefined;
  readonly #linesShown = new Map<string, number>();

  constructor(private readonly reporter: Reporter) {}

  async catchUp(reader: LiveReader, job: Observed, ended: boolean): Promise<void> {
    const read = await attempt(this.#showNewLines(reader, job, ended));
    this.warning = read.ok ? undefined : finding('no-logs', job, `its log cannot be read: ${read.error.message}`);
  }

  async #showNewLines(reader: LiveReader, job: Observed, ended: boolean): Promise<void> {
    const { namespace, name, uid } = job.metadata;
    const pods = await list(reader, Pod, { namespace, labels: { 'job-name': name } });
    // The pods of a replaced Job of the same name may still be there.
    for (const pod of pods.filter(
      ({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? true,
    )) {
      this.waitingFor = stringAt(listAt(pod, 'status', 'containerStatuses')[0], 'state', 'waiting', 'reason');
      if (phaseOf(pod) === 'Pending' && !ended) continue;
      const lines = (await reader.podLog(pod.metadata, { container: 'migration' })).split('\n');
      // The last line may be half written.
      if (!ended || lines.at(-1) === '') lines.pop();
      for (const line of lines.slice(this.#linesShown.get(pod.metadata.uid))) this.reporter.note(`  │ ${line}`);
      this.#linesShown.set(pod.metadata.uid, lines.length);
    }
  }
}
