// Carries confirmed repairs out, and says what became of each.
import { indexBy } from '../../base/collections.ts';
import type { Reporter } from '../../report/reporter.ts';
import { applyTasks, type TaskResult } from '../../operation/apply.ts';
import { objectsAtRisk, saveBackup } from '../../operation/backup.ts';
import type { Change } from '../../operation/change.ts';
import { finding, type Finding } from '../../report/finding.ts';
import { effectivePatch } from '../../kube/merge-patch.ts';
import type { Decision, Task } from '../../operation/plan.ts';
import type { Cluster } from '../../kube/cluster.ts';
import { isDeleting, type Observed } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Assessed, assessTenant, type Naming } from './findings.ts';
import { mendedBy, type Repair, type RepairPlan, repairsOf, writesOf } from './plan.ts';
import { readTenants } from './read.ts';
import { type Totals, totalsAfter } from './totals.ts';

export type Result = 'planned' | 'done' | 'dropped' | 'failed';

export interface Outcome {
  results: ReadonlyMap<Assessed, Result>;
  changes: readonly Change[];
  warnings: readonly Finding[];
  totals: Totals;
  backup: string | null;
}

const BACKUP_NAME = 'workloads';

const nameOf = ({ workload }: Assessed): string => workload.metadata.name;

/** An adoption loses nothing, so it needs no backup. */
function atRisk(repairs: readonly Repair[]): Observed[] {
  return objectsAtRisk(writesOf(repairs.filter(({ action }) => action !== 'adopt')));
}

/** What all tasks of a run share. */
interface Run {
  naming: Naming;
  backupDir: string | undefined;
  /** The UIDs that are in a backup. */
  saved: Set<string>;
  /** The latest Workloads of each namespace that was read again. */
  reread: Map<string, Observed[]>;
}

class RepairTask implements Task {
  readonly changes: readonly Change[];
  readonly warnings: Finding[] = [];
  /** The last change of the latest plan that had this task's subject. */
  #lastChange: Change | undefined;
  /** The namespace, once its subject's repair has been found not to apply any more. */
  #overtaken: ReadonlyMap<string, Assessed> | undefined;

  constructor(
    readonly repair: Repair,
    private readonly run: Run,
  ) {
    this.changes = repair.changes;
    this.#lastChange = repair.changes.at(-1);
  }

  /** Only what was confirmed is planned again: the same Workload with the same finding. */
  async replan(reader: Reader): Promise<Decision> {
    const { subject, action } = this.repair;
    const { namespace } = subject.tenant;
    const now = (await readTenants(reader, namespace)).flatMap((tenant) => assessTenant(tenant, this.run.naming));
    this.run.reread.set(
      namespace,
      now.map(({ workload }) => workload),
    );

    const repairs = indexBy(repairsOf(now, action === 'prune'), (repair) => nameOf(repair.subject));
    const [ofSubject, ofCompanion] = mendedBy(this.repair).map((confirmed) => {
      const repair = repairs.get(nameOf(confirmed));
      return repair?.subject.finding === confirmed.finding ? repair : undefined;
    });
    this.#overtaken = ofSubject ? undefined : indexBy(now, nameOf);
    if (!ofSubject) return { changes: ofCompanion?.changes };
    this.#lastChange = ofSubject.changes.at(-1);
    await this.#saveNewcomers(ofSubject);
    return { changes: ofSubject.changes };
  }

  /** The writes that happened. One whose reply was lost is not among them if the cluster shows that it never arrived. */
  written(applied: readonly Change[]): Change[] {
    return applied.filter(
      (change) => change !== this.#lastChange || !this.#overtaken || shows(this.#overtaken, change),
    );
  }

  resultFor(mended: Assessed, { state, applied }: TaskResult): Result {
    if (state === 'not-run') return 'planned';
    const wasWritten = this.written(applied).some(({ object }) => object.metadata.name === nameOf(mended));
    if (wasWritten) return 'done';
    return state === 'failed' ? 'failed' : 'dropped';
  }

  whyDropped(mended: Assessed): Finding {
    const now = this.#overtaken?.get(nameOf(mended))?.finding;
    const change =
      !this.#overtaken || now === mended.finding
        ? 'it no longer applies'
        : now
          ? `it is now ${now}, not ${mended.finding}`
          : 'it has gone';
    return finding('repair-dropped', mended.workload, `its repair was dropped: ${change}`);
  }

  /** A new plan can touch a Workload that was made after the backup. */
  async #saveNewcomers(repair: Repair): Promise<void> {
    const newcomers = atRisk([repair]).filter(({ metadata }) => !this.run.saved.has(metadata.uid));
    const file = await saveBackup(BACKUP_NAME, newcomers, this.run.backupDir);
    if (!file) return;
    for (const workload of newcomers) {
      this.run.saved.add(workload.metadata.uid);
      this.warnings.push(finding('saved-later', workload, `it is not in the first backup, and was saved in ${file}`));
    }
  }
}

function shows(workloads: ReadonlyMap<string, Assessed>, change: Change): boolean {
  const now = workloads.get(change.object.metadata.name)?.workload;
  if (change.action === 'update') return now !== undefined && !effectivePatch(now, change.patch);
  return change.action === 'delete' && (now?.metadata.uid !== change.object.metadata.uid || isDeleting(now));
}

/** What a plan would come to, with nothing written. */
export function preview({ survey, repairs }: RepairPlan): Outcome {
  const changes = writesOf(repairs);
  const results = new Map(repairs.flatMap(mendedBy).map((mended): [Assessed, Result] => [mended, 'planned']));
  return { results, changes, warnings: [], totals: totalsAfter(survey, changes), backup: null };
}

/** A repair that fails stops no other: look at `tasks` for the failures. */
export async function applyRepairs(
  cluster: Cluster,
  { survey, repairs }: RepairPlan,
  backupDir: string | undefined,
  reporter: Reporter,
): Promise<{ outcome: Outcome; tasks: TaskResult[] }> {
  const endangered = atRisk(repairs);
  const backup = await saveBackup(BACKUP_NAME, endangered, backupDir);
  const saved = new Set(endangered.map(({ metadata }) => metadata.uid));
  const run: Run = { naming: survey.naming, backupDir, saved, reread: new Map() };
  const tasks = await applyTasks(
    cluster,
    repairs.map((repair) => new RepairTask(repair, run)),
    { keepGoing: true, onProgress: (counts) => reporter.progress('Repairing', counts) },
  );

  const results = new Map<Assessed, Result>();
  const warnings = tasks.flatMap(({ task }) => task.warnings);
  for (const ended of tasks) {
    for (const mended of mendedBy(ended.task.repair)) {
      const result = ended.task.resultFor(mended, ended);
      results.set(mended, result);
      if (result === 'dropped') warnings.push(ended.task.whyDropped(mended));
    }
  }
  const changes = tasks.flatMap(({ task, applied }) => task.written(applied));
  return { outcome: { results, changes, warnings, totals: totalsAfter(survey, changes, run.reread), backup }, tasks };
}
