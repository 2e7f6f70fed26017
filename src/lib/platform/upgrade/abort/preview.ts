// What the way back would do, and whether there still is one.
import { attempt } from '../../../base/errors.ts';
import { PLATFORM_NAMESPACE, readPlatformRelease } from '../../../cozystack/platform.ts';
import { readStamp } from '../../../cozystack/stamp.ts';
import { PLATFORM_RELEASE_ID } from '../../../health/arrival/releases.ts';
import { previewRewind, type Rewind, type RewindPreview } from '../../../history/undo/migrations.ts';
import { Stages } from '../../../job/stages.ts';
import { StoredState } from '../../../job/state.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import type { Reader } from '../../../kube/reader.ts';
import { stampId } from '../../../migrate/stamping.ts';
import type { Preview, Run } from '../../../operation/operation.ts';
import { aboutUndoing, type OperationRecord } from '../../../operation/record/read.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { nextStepView } from '../../../report/text.ts';
import { isRestrained, readRestraints } from '../../restraints.ts';
import { abandonedView } from '../abandoned.ts';
import { foreignSuspension, whyChartsAreIn } from '../hold.ts';
import { InstallerRelease } from '../installer/helm-release.ts';
import { editOperator, INSTALLER_STAGE, instruct, requireOperator } from '../installer/installer.ts';
import { askFor, isSameRelease, type OperatorSpec, operatorSpecOf } from '../operator-spec.ts';
import { readUpgradeRecords } from '../records.ts';
import type { UpgradeContext } from '../request.ts';
import { type StoredUpgrade, UPGRADE, type UpgradeState } from '../state.ts';
import { ABORT_STAGES, abortPreviewView, type AbortStage } from '../views/abort.ts';

const namespace = PLATFORM_NAMESPACE;

export interface Restoration {
  summary: string;
  blockers: Finding[];
  carryOut(run: Run, stored: StoredUpgrade): Promise<void>;
}

export interface AbortAgenda {
  stored: StoredUpgrade;
  /** As the preview found it. Undefined if no upgrade is under way. */
  state?: UpgradeState;
  rewind?: Rewind;
  restoration?: Restoration;
  stages: Stages<AbortStage>;
}

/**
 * @blocker forward-only `--abort` after `release`, after an irreversible migration, with a stamp that something else
 *   moved, or without the records.
 */
const forwardOnly = (object: string | null, message: string) => finding('forward-only', object, message);

type MigrationsBack = Omit<RewindPreview, 'rewind'> & { rewind?: Rewind; records?: OperationRecord[] };

async function planRewind(
  reader: Reader,
  { backupFolder, skipBlocked }: UpgradeContext,
  state: UpgradeState,
): Promise<MigrationsBack> {
  const nothingBut = (...blockers: Finding[]) => ({ stages: [], warnings: [], blockers });
  const unrecorded = (at: number | null) =>
    forwardOnly(
      stampId(namespace),
      `something other than this upgrade has moved it from ${state.stamp ?? 'nothing'} to ${at ?? 'nothing'}`,
    );
  if (!state.operations.length) {
    const { version } = await readStamp(reader, namespace);
    return version === state.stamp ? nothingBut() : nothingBut(unrecorded(version));
  }
  const { records, undos, missing } = await readUpgradeRecords(reader, backupFolder, state.operations);
  if (missing.length) return nothingBut(...missing.map((why) => forwardOnly(null, why)));
  const back = { ...(await previewRewind(reader, { namespace, records, undos, skipBlocked })), records };
  // Half of the migrations under the old charts is no way back, so --skip-blocked does not excuse this.
  if (back.irreversible) return nothingBut(forwardOnly(null, `${back.irreversible} cannot be taken back`));
  return back.rewind.to === state.stamp ? back : nothingBut(unrecorded(back.rewind.to));
}

async function planRestoration(
  { helm, timeoutMs }: UpgradeContext,
  state: UpgradeState,
  live: OperatorSpec,
): Promise<Restoration | undefined> {
  const { installer, before, from, stage } = state;
  const isBack = isSameRelease(live, before);
  const plain = { blockers: [] };
  if (isBack && (installer.way !== 'helm' || stage === 'hold')) return undefined;
  const edit = (run: Run, announced = false) =>
    editOperator(run, before, `ask for ${from} again`, { ...INSTALLER_STAGE, announced });
  if (installer.way === 'manifest')
    return {
      ...plain,
      summary: `Give the operator the image and source of ${from} again`,
      carryOut: (run) => edit(run),
    };
  if (installer.way === 'manual') {
    const instruction = `Now have your own tool install the operator of ${from} again. It must leave the platform release suspended.`;
    return {
      ...plain,
      summary: `Wait until your own tool has installed the operator of ${from} again`,
      carryOut: instruct(instruction),
    };
  }
  const release = new InstallerRelease(helm, installer.release, installer.namespace, timeoutMs);
  const history = await attempt(release.history());
  const newest = history.ok ? history.value.at(-1) : undefined;
  if (isBack && newest?.status === 'deployed') return undefined;
  return {
    summary: `Roll ${release.title} back to revision ${installer.revision}`,
    blockers: history.ok ? [] : [finding('installer', null, history.error.message)],
    async carryOut(run, stored) {
      await release.rollBack(run, stored, installer.revision);
      // Helm brings back what it had rendered, and the cluster may have run something that was set by hand.
      if (!isSameRelease(operatorSpecOf(await requireOperator(run.reader)), before)) await edit(run, true);
    },
  };
}

export async function previewAbort(reader: Reader, context: UpgradeContext): Promise<Preview<AbortAgenda>> {
  const stored = await StoredState.read(reader, UPGRADE);
  const state = stored.value;
  const all = state ? ABORT_STAGES : [];
  const agenda = { stored, state, stages: new Stages(all, all) };
  const idle = { agenda, stages: [], question: undefined, blockers: [], warnings: [] };
  if (!state) {
    const left = await readRestraints(reader);
    const wayOut = { next: 'See how to lift that.', commands: [kubectl('cozy platform status')] };
    const leftView = (wide: boolean) =>
      isRestrained(left) ? ['', ...abandonedView(left, wide), ...nextStepView(wayOut)] : [];
    return {
      ...idle,
      view: (wide) => ['No upgrade is under way, so there is nothing to take back.', ...leftView(wide)],
    };
  }
  const goOn = {
    next: 'Go on with the upgrade instead.',
    commands: [kubectl(`cozy platform upgrade --to ${state.to}`)],
  };
  const cause = await whyChartsAreIn(reader, state);
  if (cause) {
    const blockers = [
      forwardOnly(
        PLATFORM_RELEASE_ID,
        `the charts of ${state.to} may have come, and Cozystack cannot be downgraded: ${cause}`,
      ),
    ];
    return { ...idle, blockers, remedy: goOn, view: () => [] };
  }

  const operator = await requireOperator(reader);
  const live = operatorSpecOf(operator);
  const { rewind, stages, warnings, records = [], ...back } = await planRewind(reader, context, state);
  if (back.blockers.some(({ reason }) => reason === 'forward-only'))
    return { ...idle, blockers: back.blockers, remedy: goOn, view: () => [] };
  const restoration = await planRestoration(context, state, live);
  const isEdited = restoration !== undefined && state.installer.way !== 'manual';
  const changes = isEdited ? askFor(operator, state.before, `ask for ${state.from} again`) : [];
  const canSkip = stages.some(({ blockers }) => blockers.length);
  return {
    agenda: { ...agenda, rewind, restoration },
    stages: [{ stage: INSTALLER_STAGE, changes }, ...stages],
    question: `Go back to ${state.from}?`,
    blockers: [
      ...foreignSuspension(await readPlatformRelease(reader, namespace)),
      ...back.blockers,
      ...(restoration?.blockers ?? []),
    ],
    warnings,
    remedy: canSkip
      ? { next: 'Pass --skip-blocked to leave the objects that have changed alone, and take back the rest.' }
      : undefined,
    view: (wide) => abortPreviewView({ state, live, rewind, restoration, stages, warnings }, wide),
    wayBack: `cozy platform upgrade --to ${state.to}`,
    about: {
      ...aboutUndoing(records),
      undoes: [...(state.undone ?? []), ...state.operations],
      upgrade: { from: state.from, to: state.to, abort: true },
    },
  };
}
