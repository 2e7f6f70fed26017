// Whether a node may be taken out now.
import type { NextStep } from '../base/errors.ts';
import type { CheckResult, Results } from '../health/checks/run.ts';
import { readWorkUnderWay } from '../job/exclusion.ts';
import { isInMaintenance } from '../job/places.ts';
import { kubectl } from '../kube/command-lines.ts';
import { Node } from '../kube/kinds.ts';
import { idFor, type KubeObject } from '../kube/objects.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { NodeReading } from './checks/context.ts';
import { judgeNode } from './checks/index.ts';
import type { NodeSettings } from './turn.ts';

// The wait around a gate has progress of its own.
const SILENT = { progress: () => undefined, warn: () => undefined };

export interface Gate extends Results {
  blockers: Finding[];
}

/** @blocker in-maintenance Another node, or another roll's, is drained and not yet restored. */
export function stillOut(node: KubeObject, why = 'it has been drained and not yet restored'): Finding {
  return { ...finding('in-maintenance', node, why), commands: [kubectl(`cozy node restore ${node.metadata.name}`)] };
}

/** @blocker check A check of the gate fails or is unknown. */
function blockersIn({ id, verdict, summary, findings }: CheckResult, node: string, force = false): Finding[] {
  if (verdict === 'unknown')
    return [finding('check', idFor(Node, { name: node }), `${id} could not be checked: ${summary}`)];
  if (id === 'bare-pods' && !force) {
    return findings.map((one) => ({ ...one, check: id, message: `${one.message}; --force evicts it all the same` }));
  }
  const failures = findings.filter((one) => one.verdict === 'fail' && one.accepted === undefined);
  return failures.map((one) => ({ ...one, check: id, reason: 'check' }));
}

export function gateWarnings({ checks }: Gate): Finding[] {
  return checks.flatMap(({ id, findings }) =>
    findings
      .filter(({ verdict, accepted }) => verdict === 'warn' && accepted === undefined)
      .map((one) => ({ ...one, check: id })),
  );
}

/** `node check`, as it bears on a drain. One that has begun has weakened the apps, and made the cordon, itself. */
export async function checkForDrain(
  reading: NodeReading,
  name: string,
  { checks, force }: NodeSettings,
): Promise<Gate> {
  const node = await reading.node(name);
  const skip = new Set([...checks.skip, ...(isInMaintenance(node) ? ['budgets', 'controllers', 'node'] : [])]);
  const results = await judgeNode(reading, name, { ...checks, skip, reporter: SILENT });
  return { ...results, blockers: results.checks.flatMap((check) => blockersIn(check, name, force)) };
}

export async function readGate(reading: NodeReading, name: string, settings: NodeSettings): Promise<Gate> {
  const [gate, upgrades, others] = await Promise.all([
    checkForDrain(reading, name, settings),
    readWorkUnderWay(reading.reader, 'node drain', { node: name }),
    reading.othersThan(name),
  ]);
  return {
    ...gate,
    blockers: [...upgrades, ...others.filter(isInMaintenance).map((node) => stillOut(node)), ...gate.blockers],
  };
}

export function gateRemedy(name: string, blockers: readonly Finding[]): NextStep | undefined {
  if (!blockers.some(({ reason }) => reason === 'check')) return undefined;
  return {
    next: 'Clear these, then run the command again. The check says how:',
    commands: [kubectl(`cozy node check ${name}`)],
  };
}
