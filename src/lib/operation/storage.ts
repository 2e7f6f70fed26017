// Whether a run can leave its backups and its record: found out before anything is suspended.
import { attempt } from '../base/errors.ts';
import { ApiError } from '../kube/api-error.ts';
import type { Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import { isBackedUp, whyUnwritable } from './backup.ts';
import type { PlannedStage } from './operation.ts';
import { readClusterId, recordsFolder } from './record/place.ts';

export interface Storage {
  /** Undefined if the run can leave no record. */
  clusterId?: string;
  blockers: Finding[];
  warnings: Finding[];
}

export interface StorageNeeds {
  stages: readonly PlannedStage[];
  folder: string;
  needsRecord: boolean;
  dryRun: boolean;
}

/** Whether backups and a record can be kept. */
export async function checkStorage(
  reader: Reader,
  { stages, folder, needsRecord, dryRun }: StorageNeeds,
): Promise<Storage> {
  const problem = (refuses: boolean, found: Finding) => ({
    blockers: refuses ? [found] : [],
    warnings: refuses ? [] : [found],
  });
  const unwritable = await whyUnwritable(recordsFolder(folder), dryRun);
  if (unwritable) {
    const backsUp = stages.some(({ stage, changes = [] }) => changes.some((change) => isBackedUp(stage, change)));
    const loss = backsUp ? 'no backup can be saved' : 'no record can be kept';
    const message = `${loss} in ${folder} (${unwritable}); pass another folder with --backup-dir`;
    return problem(needsRecord || (backsUp && !dryRun), finding('backup-dir', null, message));
  }
  if (dryRun && !needsRecord) return { blockers: [], warnings: [] };
  const id = await attempt(readClusterId(reader));
  if (id.ok) return { clusterId: id.value, blockers: [], warnings: [] };
  // The roles of version 0.1.0 lack this right, and their runs must go on working.
  if (!(id.error instanceof ApiError) || id.error.status !== 403) throw id.error;
  const message =
    'it may not be read, and its UID names the cluster, so this run leaves no record and cannot be undone';
  return problem(needsRecord, finding('no-record', 'Namespace kube-system', message));
}
