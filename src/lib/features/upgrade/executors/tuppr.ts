// tuppr, for Talos: one KubernetesUpgrade moves the whole cluster in one run.
import { Failure } from '../../../base/errors.ts';
import { numberAt, stringAt } from '../../../base/json.ts';
import { create, update } from '../../../operation/change.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { type Decision, planOf } from '../../../operation/plan.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { defineKind } from '../../../kube/kinds.ts';
import { conditionOf, idOf, type KubeObject, labelOf, type Observed, phaseOf } from '../../../kube/objects.ts';
import { list, type Reader } from '../../../kube/reader.ts';
import { isAt } from '../node.ts';
import { derivedSource } from '../plan/source.ts';
import type { NodeState } from '../progress.ts';
import { removeEach } from '../tasks.ts';
import {
  type Assignment,
  type Engine,
  type Executor,
  notInstalled,
  PLAN_LABEL,
  refuseDistribution,
} from './executor.ts';

export const KubernetesUpgrade = defineKind('tuppr.home-operations.com/v1alpha1', 'KubernetesUpgrade');
const ACTIVE_PHASES = ['PreHook', 'Draining', 'Upgrading', 'Rebooting', 'PostHook'];

const versionOf = (upgrade: Observed | undefined) => stringAt(upgrade, 'spec', 'kubernetes', 'version');

async function findUpgrade(reader: Reader): Promise<Observed | undefined> {
  const upgrades = await list(reader, KubernetesUpgrade);
  if (upgrades.length < 2) return upgrades[0];
  throw new Failure('tuppr allows one KubernetesUpgrade, but the cluster has several', {
    details: upgrades.map(idOf),
    next: 'Remove all but one.',
  });
}

function isInFlight(upgrade: Observed | undefined): boolean {
  if (!upgrade) return false;
  const progressing = conditionOf(upgrade, 'Progressing');
  return progressing ? progressing.status === 'True' : ACTIVE_PHASES.includes(phaseOf(upgrade) ?? '');
}

export function inFlight(upgrade: Observed | undefined): Finding[] {
  const message = `tuppr is upgrading the cluster to ${versionOf(upgrade) ?? 'another version'}`;
  return upgrade && isInFlight(upgrade) ? [finding('in-flight', upgrade, message)] : [];
}

/** The state of every node whose kubelet is not at the target. */
function stateOfRest(upgrade: Observed | undefined, version: string): NodeState {
  if (!upgrade || versionOf(upgrade) !== version) return 'waiting';
  // Until tuppr has seen this spec, the phase is the verdict on the last one.
  const isCurrent = numberAt(upgrade, 'status', 'observedGeneration') === upgrade.metadata.generation;
  if (isCurrent && phaseOf(upgrade) === 'Failed') return 'error';
  if (isCurrent && phaseOf(upgrade) === 'Completed') return 'unconfirmed';
  return isInFlight(upgrade) ? 'upgrading' : 'pending';
}

function engineOf({ plan, origin, target, nodes }: Assignment, upgrade: Observed | undefined, served: boolean): Engine {
  const spec = { kubernetes: { version: target.text } };
  const { apiVersion, kind } = KubernetesUpgrade;
  const fresh = {
    apiVersion,
    kind,
    metadata: { name: 'kubernetes', labels: { [PLAN_LABEL]: plan.metadata.name } },
    spec,
  };
  const { name, labels } = (upgrade ?? fresh).metadata;
  const wanted: KubeObject = { ...fresh, metadata: { name, labels } };

  function decide(current: Observed | undefined): Decision {
    const why = `hands the cluster to tuppr for ${target.text}`;
    if (!current) return { changes: create(fresh, why) };
    if (versionOf(current) === target.text) return {};
    return isInFlight(current) ? { blockers: inFlight(current) } : { changes: update(current, { spec }, why) };
  }

  const rest = stateOfRest(upgrade, target.text);
  const failedInVain = rest === 'error' && nodes.every((node) => isAt(node, target));
  const busy = isInFlight(upgrade);
  return {
    stateOf: (node) => (isAt(node, target) ? 'done' : rest),
    isWorkingOn: () => busy,
    busy,
    blockers: served ? (decide(upgrade).blockers ?? []) : [notInstalled(KubernetesUpgrade, 'tuppr')],
    warnings: [
      ...(origin === 'file'
        ? [
            finding(
              'groups-ignored',
              null,
              "Talos upgrades the whole cluster in one run, so the plan's groups are ignored",
            ),
          ]
        : []),
      ...(failedInVain
        ? [finding('disagreement', wanted, `tuppr says Failed, but every kubelet reports ${target.text}`)]
        : []),
    ],
    statuses: (upgrade ? [upgrade] : []).map((object) => ({
      name: object.metadata.name,
      phase: phaseOf(object) ?? null,
      message: stringAt(object, 'status', 'lastError') || (stringAt(object, 'status', 'message') ?? null),
    })),
    remedy: {
      next: 'Fix the cause, then restart the run:',
      commands: [
        kubectl(
          `annotate --overwrite kubernetesupgrade ${name} tuppr.home-operations.com/reset=${new Date().toISOString()}`,
        ),
      ],
    },
    objects: () => [wanted],
    steps: () => [planOf(decide(upgrade), async (reader) => decide(await findUpgrade(reader)))],
  };
}

export const tuppr: Executor = {
  name: 'tuppr',
  detectedBy: KubernetesUpgrade,
  inWaves: false,
  tunedBy: [],
  objections: (_, target) => refuseDistribution('tuppr', target),

  async recall(reader) {
    const upgrade = await findUpgrade(reader);
    return upgrade && derivedSource(idOf(upgrade), versionOf(upgrade) ?? '');
  },

  async read(reader, assignment) {
    return engineOf(assignment, await findUpgrade(reader), await reader.serves(KubernetesUpgrade));
  },

  async teardown(reader, { force }) {
    const upgrade = await findUpgrade(reader);
    const isOurs = (object: Observed) => labelOf(object, PLAN_LABEL) !== undefined;
    const tasks = removeEach(upgrade ? [upgrade] : [], isOurs, 'made by upgrade apply', force ? undefined : inFlight);
    return { inFlight: inFlight(upgrade), steps: [{ tasks }] };
  },
};
