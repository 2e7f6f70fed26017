// `undo`: takes one recorded operation back. It is an operation itself.
import { platformReleaseId, readPlatformRelease } from '../../cozystack/platform.ts';
import { findRelease, nearestLowerTag, type ReleaseTable } from '../../cozystack/releases.ts';
import { sourceBlockers } from '../../health/source-guard.ts';
import { readWorkUnderWay } from '../../job/exclusion.ts';
import { migrationLock } from '../../job/places.ts';
import { kubectl } from '../../kube/command-lines.ts';
import type { Reader } from '../../kube/reader.ts';
import { startingPointOf, whyChartsMayBeNew } from '../../migrate/starting-point.ts';
import { readMigrationState } from '../../migrate/state.ts';
import { isHeldForMigrations, whileSuspended, wouldHold } from '../../migrate/suspension.ts';
import type { Account } from '../../operation/account.ts';
import type { Operation, Run } from '../../operation/operation.ts';
import { Overlay } from '../../operation/overlay.ts';
import { readClusterId } from '../../operation/record/place.ts';
import {
  aboutUndoing,
  damageWarnings,
  type History,
  openRecord,
  type OperationRecord,
  readHistory,
  readUndos,
} from '../../operation/record/read.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { chooseOperation, type UndoChoice } from './choice.ts';
import { previewRewind, rewindMigrations } from './migrations.ts';
import { isIrreversible, StageUndoer, type UndoPlan } from './stages.ts';
import { nothingView, undoneView, undoPreviewView } from './views.ts';

export interface UndoRequest {
  id: string | undefined;
  skipBlocked: boolean;
  table: ReleaseTable;
  backupFolder: string;
  /** The flags that a later undo needs to find the same records. */
  sameFolder: readonly string[];
}

const refused = (blocker: Finding): UndoPlan => ({ stages: [], blockers: [blocker], warnings: [] });

/** Resuming with the stamp below the requested release's target would have its hook run the migrations again. */
async function whyStaySuspended(
  reader: Reader,
  namespace: string,
  table: ReleaseTable,
  stamp: number,
): Promise<string | undefined> {
  const state = await readMigrationState(reader, { namespace, table });
  const lower =
    state.requested === null ? undefined : findRelease(table, nearestLowerTag(table, state.requested) ?? '');
  const target = (await state.clusterTarget())?.version ?? lower?.target ?? 0;
  if (target > stamp)
    return `the operator asks for ${state.requested ?? 'a release'}, which would run the migrations again`;
  return (await sourceBlockers(reader, namespace))[0]?.message;
}

/** @blocker arrived New charts may have come since the migrations. */
async function arrivalBlockers(reader: Reader, namespace: string, { about }: OperationRecord): Promise<Finding[]> {
  const cause = await whyChartsMayBeNew(reader, namespace, about);
  return cause
    ? [
        finding(
          'arrived',
          platformReleaseId(namespace),
          `new charts may have come, and they need the migrations: ${cause}`,
        ),
      ]
    : [];
}

async function planMigrations(
  reader: Reader,
  record: OperationRecord,
  history: History,
  namespace: string,
  request: UndoRequest,
): Promise<UndoPlan> {
  const [arrived] = await arrivalBlockers(reader, namespace, record);
  if (arrived) return refused(arrived);
  const { rewind, stages, blockers, warnings } = await previewRewind(reader, {
    namespace,
    records: [record],
    undos: await readUndos(history),
    ...request,
  });
  const plan = { stages, blockers, warnings, stamp: rewind };
  // Asked again before each migration: an upgrade that Flux had begun goes on in spite of the suspension.
  const work = (run: Run, keepHeld?: () => Promise<void>) =>
    rewindMigrations(run, rewind, async () => {
      await keepHeld?.();
      run.refuseIf(await arrivalBlockers(run.reader, namespace, record));
    });
  if (record.command === 'migrate repair') return { ...plan, work };

  const platform = await readPlatformRelease(reader, namespace);
  const suspends = rewind.slots.length > 0;
  const isHeld = suspends ? wouldHold(platform) : isHeldForMigrations(platform);
  const why = isHeld ? await whyStaySuspended(reader, namespace, request.table, rewind.to ?? 0) : undefined;
  if (why) {
    const ways =
      'To go on, run "migrate run". To go back, return the installer to the old release first, as "platform upgrade --abort" does for an upgrade that it began';
    warnings.push(finding('still-suspended', platformReleaseId(namespace), `it stays suspended: ${why}. ${ways}`));
  }
  const hold = { namespace, suspends, resumes: isHeld && !why, command: 'undo' };
  return { ...plan, work: (run) => whileSuspended(run, hold, (keepHeld) => work(run, keepHeld)) };
}

/** @blocker irreversible The operation [cannot be undone](../changes.md#undo). */
async function planUndo(
  reader: Reader,
  record: OperationRecord,
  history: History,
  request: UndoRequest,
): Promise<UndoPlan> {
  const { command, wayBack } = record;
  if (record.result === 'running') {
    const runner = record.process?.name ?? '';
    return refused(
      finding('under-way', null, `operation ${record.id} is still running, as process ${runner}; let it end first`),
    );
  }
  if (wayBack) {
    return refused({
      ...finding('irreversible', null, `undo does not take back a "${command}"; this does:`),
      commands: [kubectl(wayBack)],
    });
  }
  const start = startingPointOf(record.about);
  if (start?.stamp !== undefined) return planMigrations(reader, record, history, start.namespace, request);
  const recorded = record.stages.toReversed();
  if (recorded.some(isIrreversible) || !recorded.some(({ undo }) => undo === 'reversible')) {
    return refused(finding('irreversible', null, `what this "${command}" did cannot be taken back`));
  }
  const undoer = new StageUndoer([record], await readUndos(history), request.skipBlocked);
  const stages = await undoer.preview(() => new Overlay(reader), recorded);
  return {
    stages,
    blockers: stages.flatMap(({ blockers }) => blockers),
    warnings: stages.flatMap(({ warnings }) => warnings),
    async work(run) {
      for (const stage of recorded) await undoer.carryOut(run, stage);
    },
  };
}

type UndoAgenda = Pick<UndoPlan, 'work' | 'stamp'>;

function resultOf({ entry }: UndoChoice, account: Account) {
  return { dryRun: account.dryRun, undoes: entry?.id ?? null, changes: account.changes(), ...account.common };
}

export async function undo(
  reader: Reader,
  request: UndoRequest,
): Promise<Operation<UndoAgenda, ReturnType<typeof resultOf>>> {
  const history = await readHistory(request.backupFolder, await readClusterId(reader));
  const choice = chooseOperation(history, request.id);
  const { entry } = choice;
  const namespace = entry && startingPointOf(entry.about)?.namespace;
  return {
    lock: namespace === undefined ? undefined : migrationLock(namespace),
    // Without its own record it could not be finished after a kill, nor be known to have happened.
    needsRecord: true,

    async preview(live, reporter) {
      const damage = damageWarnings(history);
      if (!entry) {
        const view = () => nothingView(choice, damage, request.sameFolder);
        return { agenda: {}, stages: [], question: undefined, blockers: [], warnings: damage, view };
      }
      reporter.progress(`Comparing operation ${entry.id} with the cluster`);
      const record = await openRecord(entry);
      const plan = await planUndo(live, record, history, request);
      const warnings = [...damage, ...plan.warnings];
      const canSkip = plan.blockers.every((blocker) => plan.stages.some(({ blockers }) => blockers.includes(blocker)));
      return {
        agenda: { work: plan.work, stamp: plan.stamp },
        stages: plan.stages,
        question: 'Take this operation back?',
        blockers: plan.blockers,
        warnings,
        remedy: {
          next: canSkip
            ? 'Pass --skip-blocked to leave these objects alone, and take back the rest.'
            : 'The cluster stays as it is.',
        },
        view: (wide) => undoPreviewView(entry, { ...plan, warnings }, wide),
        excludedBy: (now) => readWorkUnderWay(now, 'undo'),
        about: aboutUndoing([record]),
      };
    },

    async carryOut(run, { work }) {
      await run.openRecord();
      await work?.(run);
    },

    result: (_, account) => resultOf(choice, account),
    view: ({ undoes, changes }, { stamp }, { state }) =>
      state === 'done' ? undoneView(undoes ?? '', changes.length, stamp) : [],
  };
}
