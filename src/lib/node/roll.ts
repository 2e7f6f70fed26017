import { unique } from '../base/collections.ts';
import { count, someOf } from '../base/words.ts';
import { readWorkUnderWay } from '../job/exclusion.ts';
import { isInMaintenance, NODES_LOCK } from '../job/places.ts';
import { StoredState } from '../job/state.ts';
import type { Reader } from '../kube/reader.ts';
import type { Operation, PlannedStage } from '../operation/operation.ts';
import { describeFinding, type Finding, finding } from '../report/finding.ts';
import { NodeReading } from './checks/context.ts';
import { endMaintenance, uncordon } from './cordon.ts';
import { tryEvictions } from './forecast.ts';
import { gateRemedy, gateWarnings } from './gate.ts';
import { type Roll, ROLL } from './maintenance.ts';
import { addressBlockers, commandFor, judgePlaceholders, programBlockers } from './programs.ts';
import { findApiServerLease } from './readiness.ts';
import { dueNodes, isServer, orderRoll, type PlannedTurn, planTurn, type RollSettings } from './roll-plan.ts';
import { actionOf, commandStage, RollRun } from './roll-run.ts';
import { type NodeProgress, type NodesResult, progressOf, resultOf, stageOf } from './turn.ts';
import { rollPreviewView } from './views/preview.ts';
import { rolledView } from './views/result.ts';

interface RollAgenda {
  stored: StoredState<Roll>;
  roll: Roll;
  nodes: NodeProgress[];
  due: NodeProgress[];
  /** The node that this run stops before. */
  pause: string | undefined;
}

function stagesOf({ node, command, gate, forecast }: PlannedTurn): PlannedStage[] {
  const { name } = node.metadata;
  return [
    { stage: stageOf(name), changes: gate ? forecast?.changes : [...uncordon(node), ...endMaintenance(node)] },
    { stage: commandStage(name), actions: command ? [actionOf(command)] : [] },
  ];
}

/** Where an API server's Lease will tell, no script is needed. */
async function etcdWarnings(
  reader: Reader,
  turns: readonly PlannedTurn[],
  { waitFor, reboots }: RollSettings,
): Promise<Finding[]> {
  const servers = waitFor === undefined ? turns.map(({ node }) => node).filter(isServer) : [];
  const leases = reboots ? await Promise.all(servers.map((node) => findApiServerLease(reader, node))) : [];
  const names = servers.filter((_, index) => !leases[index]).map(({ metadata }) => metadata.name);
  const message = `a Ready node does not prove that its etcd member is back (${someOf(names)}); add --wait-for to ask etcd itself`;
  return names.length ? [finding('no-wait-for', null, message)] : [];
}

/**
 * While a node is out, its own cordon fails the others' gates.
 * @warning later-gate A later node's gate fails now.
 */
function laterGateWarnings([first, ...later]: readonly PlannedTurn[]): Finding[] {
  if (first && isInMaintenance(first.node)) return [];
  return later.flatMap(({ node, gate }) => {
    const [blocker, ...others] = gate?.blockers ?? [];
    if (!blocker) return [];
    const more = others.length ? ` (and ${others.length} more)` : '';
    const message = `would not pass its gate today, so the roll may stop there: ${describeFinding(blocker)}${more}`;
    return {
      ...finding('later-gate', node, message),
      related: unique([blocker, ...others].flatMap(({ object }) => object ?? [])),
    };
  });
}

function agendaOf(stored: StoredState<Roll>, roll: Roll, turns: readonly PlannedTurn[]): RollAgenda {
  const turnOf = (name: string) => turns.find(({ node }) => node.metadata.name === name);
  const nodes = roll.nodes.map((name) => {
    const turn = turnOf(name);
    if (roll.done.includes(name)) return progressOf(name, 'done');
    if (turn && !turn.gate) return progressOf(name, 'restoring');
    return progressOf(name, turn && isInMaintenance(turn.node) ? 'draining' : 'waiting');
  });
  const pause = nodes.find(({ node, state }) => state !== 'done' && !turnOf(node))?.node;
  return { stored, roll, nodes, due: nodes.filter(({ node }) => turnOf(node)), pause };
}

export function nodeRoll(settings: RollSettings): Operation<RollAgenda, NodesResult> {
  return {
    lock: NODES_LOCK,

    async preview(reader, reporter) {
      reporter.progress('Checking the nodes');
      const reading = new NodeReading(reader);
      const stored = await StoredState.read(reader, ROLL);
      const { roll, ...order } = await orderRoll(reading, stored.value, settings);
      const due = dueNodes(roll, settings.pauseBefore);
      const turns = await Promise.all(due.map((name, index) => planTurn(reading, roll, name, index === 0, settings)));
      const [first] = turns;
      if (first) settings.checks.accepted?.warnOfIdle(reporter);

      const hasHadCommand = (name: string) =>
        roll.done.includes(name) || turns.some(({ node, command }) => node.metadata.name === name && !command);
      const toCommand = await Promise.all(
        roll.nodes.filter((name) => !hasHadCommand(name)).map((name) => reading.node(name)),
      );
      const atGate =
        first &&
        (first.gate?.blockers ?? (await readWorkUnderWay(reader, 'node drain', { node: first.node.metadata.name })));
      const programs = unique(toCommand.flatMap((node) => commandFor(settings.command, node).slice(0, 1)));
      const placeholders = judgePlaceholders(toCommand.length ? settings.command : []);
      const blockers = [
        ...order.blockers,
        ...(await Promise.all(programs.map(programBlockers))).flat(),
        ...placeholders.blockers,
        ...toCommand.flatMap((node) => addressBlockers(settings.command, node)),
        ...(atGate ?? []).filter(
          ({ reason, object }) => reason !== 'in-maintenance' || !order.blockers.some((one) => one.object === object),
        ),
      ];
      const warnings = [
        ...order.warnings,
        ...placeholders.warnings,
        ...laterGateWarnings(turns),
        ...(await etcdWarnings(reading.reader, turns, settings)),
      ];
      const agenda = agendaOf(stored, roll, turns);
      const windows = settings.windows?.describe(reader.now());
      const isUnclosed = !roll.finished && !agenda.pause;
      return {
        agenda,
        stages: turns.flatMap(stagesOf),
        question: first ? `Roll ${count(due.length, 'node')}?` : isUnclosed ? 'Close this roll?' : undefined,
        blockers,
        warnings: [...warnings, ...(first?.gate ? gateWarnings(first.gate) : [])],
        remedy: gateRemedy(due[0] ?? '', blockers),
        tryActions: (writer) => tryEvictions(writer, first?.forecast),
        view: (wide) => rollPreviewView({ roll, turns, pause: agenda.pause, warnings, settings, windows }, wide),
      };
    },

    async carryOut(run, { stored, roll, due }) {
      await stored.adopt(run);
      await new RollRun(run, settings, stored, roll).carryOut(due);
    },

    result: ({ nodes, pause }, account) => resultOf(nodes, account, pause ? 'paused' : 'done'),
    view: (result, { roll, pause }) => rolledView(result, roll.done, pause),
  };
}
