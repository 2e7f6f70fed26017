// tuppr, for Talos: one KubernetesUpgrade moves the whole cluster in one run.
import { Failure } from '../../base/errors.ts';
import { numberAt, stringAt } from '../../base/json.ts';
import { KubernetesUpgrade, tupprInFlight, tupprVersionOf } from '../../job/node-upgrades.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { idOf, type KubeObject, labelOf, type Observed, phaseOf } from '../../kube/objects.ts';
import { list, type Reader } from '../../kube/reader.ts';
import { create, update } from '../../operation/change.ts';
import { type Decision, planOf } from '../../operation/plan.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { isAt, type NodeFacts, readNodes } from '../node.ts';
import { derivedSource } from '../plan/source.ts';
import type { NodeState } from '../progress.ts';
import { removeEach } from '../tasks.ts';
import {
  type Assignment,
  type Executor,
  type ExecutorState,
  notInstalled,
  PLAN_LABEL,
  refuseDistribution,
} from './executor.ts';

async function findUpgrade(reader: Reader): Promise<Observed | undefined> {
  const upgrades = await list(reader, KubernetesUpgrade);
  if (upgrades.length < 2) return upgrades[0];
  throw new Failure('tuppr allows one KubernetesUpgrade, but the cluster has several', {
    details: upgrades.map(idOf),
    next: 'Remove all but one.',
  });
}

function inFlight(upgrade: Observed | undefined, nodes: readonly NodeFacts[]): Finding[] {
  return tupprInFlight(
    upgrade,
    nodes.map(({ kubelet }) => kubelet),
  );
}

function messageOf(upgrade: Observed | undefined): string | undefined {
  return stringAt(upgrade, 'status', 'lastError') || stringAt(upgrade, 'status', 'message');
}

/** The state of every node whose kubelet is not at the target. */
function stateOfRest(upgrade: Observed | undefined, version: string, busy: boolean): NodeState {
  if (!upgrade || tupprVersionOf(upgrade) !== version) return 'waiting';
  // Until tuppr has seen this spec, the phase is the verdict on the last one.
  const isCurrent = numberAt(upgrade, 'status', 'observedGeneration') === upgrade.metadata.generation;
  if (isCurrent && phaseOf(upgrade) === 'Failed') return 'error';
  if (isCurrent && phaseOf(upgrade) === 'Completed') return 'unconfirmed';
  return busy ? 'upgrading' : 'pending';
}

/** @warning groups-ignored tuppr knows no groups. */
function executorStateOf(
  { plan, origin, target, nodes }: Assignment,
  upgrade: Observed | undefined,
  served: boolean,
  now: number,
): ExecutorState {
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
    if (tupprVersionOf(current) === target.text) return {};
    return inFlight(current, nodes).length > 0
      ? { blockers: inFlight(current, nodes) }
      : { changes: update(current, { spec }, why) };
  }

  const busy = inFlight(upgrade, nodes).length > 0;
  const rest = stateOfRest(upgrade, target.text, busy);
  const failedInVain = rest === 'error' && nodes.every((node) => isAt(node, target));
  return {
    stateOf: (node) => (isAt(node, target) ? 'done' : rest),
    isWorkingOn: () => busy,
    busy,
    // One worker that reports seconds late fails the run. But so does the sync of manifests, after the last kubelet.
    failure: rest === 'error' ? `tuppr says: ${messageOf(upgrade) ?? 'Failed'}` : undefined,
    blockers: () => (served ? [...(decide(upgrade).blockers ?? [])] : [notInstalled(KubernetesUpgrade, 'tuppr')]),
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
      message: messageOf(object) ?? null,
    })),
    remedy: {
      next: 'Fix the cause, then restart the run:',
      commands: [
        kubectl(
          `annotate --overwrite kubernetesupgrade ${name} tuppr.home-operations.com/reset=${new Date(now).toISOString()}`,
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
    return upgrade && derivedSource(idOf(upgrade), tupprVersionOf(upgrade) ?? '');
  },

  async read(reader, assignment) {
    return executorStateOf(assignment, await findUpgrade(reader), await reader.serves(KubernetesUpgrade), reader.now());
  },

  async teardown(reader, { force }) {
    const [upgrade, nodes] = await Promise.all([findUpgrade(reader), readNodes(reader)]);
    const running = (current: Observed | undefined) => inFlight(current, nodes);
    const isOurs = (object: Observed) => labelOf(object, PLAN_LABEL) !== undefined;
    const tasks = removeEach(upgrade ? [upgrade] : [], isOurs, 'made by upgrade apply', force ? undefined : running);
    return { inFlight: running(upgrade), steps: [{ tasks }] };
  },
};
