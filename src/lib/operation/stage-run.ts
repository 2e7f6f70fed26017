// One stage of a run. Whatever it comes to write, also after a conflict, is first approved, backed up and recorded.
import type { Failure } from '../base/errors.ts';
import type { Cluster } from '../kube/cluster.ts';
import { idOf } from '../kube/objects.ts';
import { type Finding, finding, Refusal } from '../report/finding.ts';
import { applyTasks, type Supervisor, type TaskResult, throwIfFailed } from './apply.ts';
import { objectsAtRisk, saveBackup } from './backup.ts';
import { type Change, isBookkeeping } from './change.ts';
import type { Run, Stage, Work } from './operation.ts';
import { changesOf, type Task } from './plan.ts';
import type { Position } from './record/recorder.ts';
import type { Session } from './run.ts';

const writeKey = ({ action, object }: Change) => `${action} ${idOf(object)}`;

export class StageRun {
  readonly #positions = new Map<Task, Position>();
  /** The version of each object that is in a backup, by UID, so that after a conflict the object is saved again. */
  readonly #saved = new Map<string, string>();

  constructor(
    private readonly run: Run & { cluster: Cluster },
    private readonly session: Session,
    private readonly stage: Stage,
    private readonly onWarning: (warning: Finding) => void,
  ) {}

  async carryOut<T extends Task>(works: readonly Work<T>[], base: Supervisor): Promise<TaskResult<T>[]> {
    const { ledger, consent, recorder } = this.session;
    const supervisor = this.#supervisor(base);
    const ended: TaskResult<T>[][] = [];
    await this.#accept(works);
    try {
      for (const work of works) {
        const fresh = await work.whenDue?.();
        if (fresh) {
          recorder?.missed(changesOf(work));
          await this.#accept([fresh]);
        }
        const results = await applyTasks(this.run.cluster, (fresh ?? work).tasks, supervisor);
        ended.push(results);
        for (const { made, warnings, error } of results) {
          for (const { change } of made) {
            if (!isBookkeeping(change.object))
              ledger.writes.push({ stage: this.stage, action: change.action, summary: consent.summary(change) });
          }
          warnings.forEach(this.onWarning);
          if (error instanceof Refusal) ledger.addBlockers(error.blockers);
        }
        if (!this.stage.keepGoing) throwIfFailed(results);
      }
    } finally {
      recorder?.missed(works.slice(ended.length).flatMap(changesOf));
    }
    return ended.flat();
  }

  async #accept(works: readonly Work<Task>[]): Promise<void> {
    works.flatMap(({ warnings = [] }) => warnings).forEach(this.onWarning);
    this.run.refuseIf(works.flatMap(({ blockers = [] }) => blockers));
    for (const { tasks } of works) {
      const batch = ++this.session.batches;
      tasks.forEach((task, index) => this.#positions.set(task, { batch, task: index }));
    }
    await this.#admit(works.flatMap(({ tasks }) => tasks.map((task) => [task, task.changes] as const)));
  }

  async #admit(planned: readonly (readonly [Task, readonly Change[]])[]): Promise<void> {
    const { run, stage } = this;
    const { consent, recorder } = this.session;
    const changes = planned.flatMap(([, own]) => own);
    for (const warning of await consent.require({ stage, changes })) run.warn(warning);
    await this.#backUp(changes);
    const recorded = planned.filter(([task, own]) => recorder?.intend(stage, own, this.#positions.get(task)));
    if (recorded.length) run.openRecord();
  }

  async #backUp(changes: readonly Change[]): Promise<void> {
    const { backupFolder, ledger, recorder } = this.session;
    const saved = this.#saved;
    const atRisk = await objectsAtRisk(this.run.reader, this.stage, changes);
    const objects = atRisk.filter(({ metadata }) => saved.get(metadata.uid) !== metadata.resourceVersion);
    if (!objects.length) return;
    const newcomers = saved.size ? objects.filter(({ metadata }) => !saved.has(metadata.uid)) : [];
    const file = await saveBackup(this.stage.name, objects, backupFolder);
    for (const { metadata } of objects) saved.set(metadata.uid, metadata.resourceVersion);
    for (const object of newcomers)
      this.onWarning(finding('saved-later', object, `it is not in the first backup, and was saved in ${file}`));
    ledger.backups.push({ stage: this.stage.name, file });
    recorder?.backup(file);
  }

  #supervisor(base: Supervisor): Supervisor {
    const { stage } = this;
    const { reporter, denials } = this.session;
    const denied = new Map<string, Failure>(denials.map(({ change, error }) => [writeKey(change), error]));
    return {
      ...base,
      keepGoing: stage.keepGoing,
      whyNot: ({ changes }) => changes.map((change) => denied.get(writeKey(change))).find(Boolean),
      admit: (changes, task) => this.#admit([[task, changes]]),
      onProgress: (counts) => reporter.progress(`Running ${stage.title}`, counts),
    };
  }
}
