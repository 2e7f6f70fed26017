// From an examined release to its repair: the writes, and all that forbids them.
import { takesInstallersName } from '../../cozystack/platform.ts';
import { installedOf, newestOf } from '../../helm/revisions.ts';
import type { Change } from '../../operation/change.ts';
import { type Decision, joinDecisions } from '../../operation/plan.ts';
import type { CommonFields } from '../../operation/account.ts';
import type { ChangeRecord } from '../../operation/summary.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { adoption } from './adopt.ts';
import {
  editsRecord,
  type Examined,
  type OpenRecord,
  openRecord,
  type Permits,
  type Repair,
  repairFor,
  type RepairState,
  repairStateOf,
} from './examine.ts';
import { whyNoRepair } from './no-repair.ts';
import { markFailed, missingObjects, moveToServed, runningHooks, secondController } from './record-edits.ts';
import { heldByMigration, heldForMigrations, moved, remedies } from './refusals.ts';
import { whoSuspended } from './writes.ts';

export interface RepairPlan {
  examined: Examined;
  state: RepairState;
  repair: Repair | null;
  /** To the record, or to the object that is adopted. `writes.ts` has those to the HelmRelease. */
  edits: readonly Change[];
  /** The request carries `forceAt`. */
  forces: boolean;
  /** It lifts a suspension that is someone else's. */
  resumes: boolean;
  blockers: readonly Finding[];
  warnings: readonly Finding[];
  /** It is refused, but the suspension that an interrupted repair has left is lifted all the same. */
  onlyLifts: boolean;
}

/** As it is printed in JSON. */
export interface RepairResult extends CommonFields {
  dryRun: boolean;
  object: string;
  state: RepairState;
  repair: Repair | null;
  changes: ChangeRecord[];
  result: 'nothing' | 'planned' | 'refused' | 'repaired' | 'failed';
}

export interface Circumstances extends Permits {
  /** This very run has suspended it, so that holds nothing back for migrations. */
  suspendedHere?: boolean;
  /** In place of the state's own. */
  repair?: Repair;
}

function open({ reading, status }: Examined, of: { revision: number } | undefined): Promise<OpenRecord> | undefined {
  return of && status.storage.type === 'helm'
    ? openRecord(reading, status.storage, of.revision, status.targetNamespace)
    : undefined;
}

/** The newest record's number, if the records are in this cluster. */
export function newestLocal({ status, revisions }: Pick<Examined, 'status' | 'revisions'>): number | undefined {
  return status.storage.type === 'helm' ? newestOf(revisions)?.revision : undefined;
}

async function recordEdit(examined: Examined): Promise<Decision> {
  const { reading, status, revisions, base, unserved } = examined;
  const { reader, query } = reading;
  const newest = await open(examined, newestOf(revisions));
  if (!newest) throw new Error(`${status.id} has no revision to edit`);
  const edit =
    newestOf(revisions)?.status === 'uninstalling' || !base
      ? { ...markFailed(newest, query.maxRecordBytes), warnings: await missingObjects(reader, newest) }
      : moveToServed(base, unserved, query.maxRecordBytes);
  const hooks = await runningHooks(examined, [...newest.objects, ...(base?.objects ?? [])]);
  return joinDecisions([edit, { blockers: hooks }, await secondController(reader, status)]);
}

function resumeWarnings({ release, status, revisions }: Examined): Finding[] {
  const anew = 'no revision is left, so Flux installs it anew: install hooks run again, over the live objects';
  const taken = "it has the name of the v1 installer's Helm release, and would delete Cozystack's operator";
  return [
    ...(status.storage.type === 'helm' && !revisions.length ? [finding('first-install', release, anew)] : []),
    ...(takesInstallersName(release) ? [finding('name-taken', release, taken)] : []),
  ];
}

/**
 * What is particular to each repair.
 * @blocker remote What is to be edited is in another cluster.
 */
async function particulars(examined: Examined, state: RepairState, repair: Repair): Promise<Decision> {
  const { reading, release, status, revisions } = examined;
  const isRemote = status.storage.type === 'remote';
  if (isRemote && (editsRecord(repair) || repair === 'adopt')) {
    const message = `its revisions and objects are in the cluster of spec.kubeConfig, where ${repair} cannot reach`;
    return { blockers: [finding('remote', release, message)] };
  }
  if (editsRecord(repair)) return recordEdit(examined);
  if (repair === 'adopt') return adoption(examined);
  if (repair === 'resume') return { warnings: resumeWarnings(examined) };
  const installed = state === 'healthy' ? await open(examined, installedOf(revisions)) : undefined;
  return { warnings: installed ? await missingObjects(reading.reader, installed) : [] };
}

/** @blocker suspended Someone else has suspended it, and there is no `--resume`. */
export async function planRepair(examined: Examined, given: Circumstances): Promise<RepairPlan> {
  const { release, status } = examined;
  const state = repairStateOf(examined);
  const repair = given.repair ?? repairFor(state, given);
  const forces = repair === 'force' || (repair === 'adopt' && status.stalled !== undefined);
  const resumes = status.suspended && !status.repairing && repair !== 'orphan';
  const plan = { examined, state, repair, forces, resumes, edits: [], blockers: [], warnings: [], onlyLifts: false };
  const hopeless = given.repair ? [] : await whyNoRepair(examined, state, given);
  if (!repair || hopeless.length) return { ...plan, blockers: hopeless };

  const held = given.suspendedHere ? heldByMigration(release) : await heldForMigrations(examined);
  if (repair === 'orphan') {
    const message = 'its objects and revisions stay, with nobody to manage them, for good';
    return { ...plan, blockers: held, warnings: [finding('orphaned', release, message)] };
  }
  const unasked = `it was suspended ${whoSuspended(release)}. Find out why; --resume lifts that`;
  const suspended = resumes && !given.resume ? [finding('suspended', release, unasked)] : [];
  const moves = moved(release);
  const risks = remedies(examined, forces ? 'force' : repair);
  const own = joinDecisions([risks, await particulars(examined, state, repair)]);
  const planned = { ...plan, edits: own.changes, warnings: own.warnings };
  if (!status.repairing) return { ...planned, blockers: [...held, ...suspended, ...moves, ...own.blockers] };

  // A release that is deleted while it is suspended is not uninstalled, so a repair's own suspension must not last.
  const holds = [...held, ...moves].map((one) => ({ ...one, message: `${one.message}. The release stays suspended` }));
  if (holds.length) return { ...planned, blockers: [...holds, ...own.blockers] };
  if (repair === 'resume') return { ...planned, warnings: [...own.blockers, ...own.warnings] };
  return { ...planned, blockers: own.blockers, onlyLifts: own.blockers.length > 0 };
}
