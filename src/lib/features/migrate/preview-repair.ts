import { explain, Failure } from '../../base/errors.ts';
import { hookBlockers } from '../../cozystack/hook.ts';
import type { Reader } from '../../kube/reader.ts';
import { lockBlockers } from './lock.ts';
import { planStages } from './migration.ts';
import { pastSlot } from './names.ts';
import { nativeStep, type Preview } from './preview.ts';
import type { Scope } from './settings.ts';
import { describeSlot, numberingWarnings } from './slots.ts';
import { requireValidStamp } from './stamping.ts';
import { readSurvey } from './survey.ts';
import { lateMigration } from './verify.ts';

export interface RepairRequest extends Scope {
  name: string;
  skipBlocked: boolean;
}

export async function previewRepair(reader: Reader, request: RepairRequest): Promise<Preview> {
  const { namespace, table } = request;
  const survey = await readSurvey(reader, request);
  const from = requireValidStamp(survey.stamp, namespace);
  const numbering = { table, requested: survey.requested };
  const slot = pastSlot(numbering, from, request.name);
  const migration = await lateMigration(slot, from);
  if (typeof migration === 'string') throw new Failure(`${describeSlot(slot)} cannot be repaired: ${migration}`);
  const stages = await planStages(migration, 'repair', { ...request, reader }).catch((error: unknown) => {
    throw explain(error, `${describeSlot(slot)} cannot be planned, so nothing was changed`);
  });
  const step = nativeStep(slot, stages);
  const guards = step.changes.length
    ? [...(await hookBlockers(reader, survey.hook)), ...lockBlockers(namespace, survey.lockHolder)]
    : [];
  return {
    command: 'repair',
    namespace,
    from,
    target: null,
    steps: [step],
    holdsPlatform: false,
    chores: [],
    warnings: numberingWarnings(numbering),
    blockers: [...guards, ...step.blockers],
  };
}
