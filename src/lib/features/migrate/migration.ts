// What a migration's file exports by default.
import type { Finding } from '../../report/finding.ts';
import { changesOf, type Plan } from '../../operation/plan.ts';
import { idOf } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';

export interface Context {
  reader: Reader;
  /** The platform's. */
  namespace: string;
  skipBlocked: boolean;
}

/** Several plans are carried out one after the other. */
export type Stages = Plan | readonly Plan[];

/** The checks around work that only the release's own image can do. */
export interface Delegation {
  /** The objects that the work is about. With none, the slot needs no Job and `plan` is used. */
  subjects(reader: Reader): Promise<string[]>;
  checkBefore(reader: Reader): Promise<{ blockers: Finding[]; warnings: Finding[] }>;
  checkAfter(reader: Reader, subjects: readonly string[]): Promise<Finding[]>;
}

export interface Migration {
  /** What is still missing. After the plan is carried out, planning again must give no change. */
  plan(context: Context): Promise<Stages>;
  /** Why the work can be neither judged nor done once the stamp has passed it; nothing if it can. */
  whyNotLate?(stamp: number): string | undefined;
  /** The objects that show that the work was not done. By default, those that `repair` would write. */
  findUndone?(context: Context): Promise<string[]>;
  /** The plan for a late run. By default, `plan`. */
  planRepair?(context: Context): Promise<Stages>;
  /**
   * What `undo` makes of its changes, which it otherwise takes back. `kept`: the old charts accept the work, and going
   * back would restart or downgrade something. `irreversible`: what it destroys cannot be made again.
   */
  undo?: 'kept' | 'irreversible';
  delegation?: Delegation;
}

function stagesOf(stages: Stages): readonly Plan[] {
  return 'tasks' in stages ? [stages] : stages;
}

export async function planStages(
  migration: Migration,
  command: 'run' | 'repair',
  context: Context,
): Promise<readonly Plan[]> {
  return stagesOf(
    await (command === 'repair' && migration.planRepair ? migration.planRepair(context) : migration.plan(context)),
  );
}

export async function findUndone(migration: Migration, context: Context): Promise<string[]> {
  if (migration.findUndone) return migration.findUndone(context);
  const stages = await planStages(migration, 'repair', context);
  return stages.flatMap(changesOf).map(({ object }) => idOf(object));
}
