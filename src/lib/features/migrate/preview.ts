// Everything that a run or a repair would do, worked out before the first write.
import { type Change, type ChangeRecord, recordOf } from '../../operation/change.ts';
import type { Finding } from '../../report/finding.ts';
import { changesOf, joinPlans, type Plan } from '../../operation/plan.ts';
import { idOf } from '../../kube/objects.ts';
import type { Mode } from './route.ts';
import type { Slot } from './slots.ts';
import { stampId } from './stamping.ts';

export interface Step {
  slot: Slot;
  mode: Mode;
  changes: Change[];
  warnings: Finding[];
  blockers: Finding[];
  /** For a delegated slot: the image of its Job, or that an earlier run's Job is still running. */
  image?: string;
  followsJob?: boolean;
}

export interface Preview {
  command: 'run' | 'repair';
  namespace: string;
  /** Null when `--init` is to create the stamp. */
  from: number | null;
  target: number | null;
  steps: Step[];
  /** Whether the platform release is held during the steps, and resumed after them. */
  holdsPlatform: boolean;
  /** The cluster's target is above this run's, so resuming would let the upgrade go on with slots pending. */
  keepsSuspended?: boolean;
  /** The check after migration 50 has yet to pass, and comes before all else (`job/owed-check.ts`). */
  owesCheck?: boolean;
  /** Work beside the steps: the first stamp, and what an earlier run left behind. */
  chores: Change[];
  warnings: Finding[];
  blockers: Finding[];
}

export interface MigrationReport {
  slot: number;
  name: string | null;
  mode: Mode;
  result: 'planned' | 'done' | 'failed' | 'not-run';
  /** What was written, once the migration has started; until then, what is planned. */
  changes: ChangeRecord[];
  backup: string | null;
  warnings: Finding[];
}

export interface RunReport {
  dryRun: boolean;
  from: number | null;
  target: number | null;
  /** The last value seen. */
  stamp: number | null;
  warnings: Finding[];
  blockers: Finding[];
  migrations: MigrationReport[];
}

export function nativeStep(slot: Slot, stages: readonly Plan[]): Step {
  const plan = joinPlans(stages);
  return { slot, mode: 'native', changes: changesOf(plan), warnings: plan.warnings, blockers: plan.blockers };
}

export function hasWork({ command, steps, chores, owesCheck = false }: Preview): boolean {
  // A run stamps even for a slot with no changes.
  return owesCheck || chores.length > 0 || steps.some(({ changes }) => command === 'run' || changes.length > 0);
}

/** A run's report leaves out the stamp's ConfigMap, which every slot writes. */
export function recordsOf({ command, namespace }: Preview, changes: readonly Change[]): ChangeRecord[] {
  return changes.filter(({ object }) => command === 'repair' || idOf(object) !== stampId(namespace)).map(recordOf);
}

export function reportOf(preview: Preview, dryRun: boolean): RunReport {
  const { from, target, warnings, blockers, steps } = preview;
  const untouched = hasWork(preview) ? 'not-run' : 'done';
  const migrations = steps.map(({ slot: { slot, name }, mode, changes, warnings: own }): MigrationReport => {
    const result = dryRun ? 'planned' : untouched;
    return { slot, name, mode, result, changes: recordsOf(preview, changes), backup: null, warnings: own };
  });
  return { dryRun, from, target, stamp: from, warnings: [...warnings], blockers, migrations };
}
