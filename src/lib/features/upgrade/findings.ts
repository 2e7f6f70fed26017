// The blockers and warnings that hold for every executor.
import { indexBy, sortBy } from '../../base/collections.ts';
import { someOf } from '../../base/words.ts';
import { type Finding, finding } from '../../report/finding.ts';
import type { Assignment, Engine } from './executors/executor.ts';
import { isAt, isBelow, type NodeFacts, selector, tolerates } from './node.ts';
import { ancestorsOf, dependenciesOf } from './plan/waves.ts';
import { type Group, groupsIn, type Progress } from './progress.ts';
import { compareVersions, skipsMinor, type Version } from './version.ts';

/** The blockers that `--allow` can turn into warnings. */
export const WAIVABLE = ['not-ready', 'minor-skip'] as const;

export interface Findings {
  blockers: Finding[];
  warnings: Finding[];
}

function versionBlockers({ object, kubelet, version }: NodeFacts, target: Version, allowDowngrade: boolean): Finding[] {
  const blocker = (reason: string, message: string) => [finding(reason, object, message)];
  if (!version)
    return blocker('unknown-version', `its kubelet reports "${kubelet}", which cannot be read as a version`);
  if (version.distribution !== target.distribution) {
    return blocker('distribution', `it runs ${kubelet}, which is another distribution than ${target.text}`);
  }
  const isDowngrade = !allowDowngrade && compareVersions(version, target) > 0;
  return [
    ...(isDowngrade
      ? blocker('downgrade', `it runs ${kubelet}, newer than ${target.text}; that needs spec.allowDowngrade`)
      : []),
    ...(skipsMinor(version, target)
      ? blocker('minor-skip', `it runs ${kubelet}, over one minor version from ${target.text}`)
      : []),
  ];
}

/** The rule for one grouped node, which also holds when it is read again in the middle of a pass. */
export function nodeBlockers({ plan, target, groups }: Assignment): (node: NodeFacts, working: boolean) => Finding[] {
  const selectors = groups.map(({ name, labels }) => ({ name, selects: selector(labels) }));
  return (node, working) => {
    const homes = selectors.filter(({ selects }) => selects(node)).map(({ name }) => name);
    return [
      ...versionBlockers(node, target, plan.spec.allowDowngrade),
      ...(homes.length > 1 ? [finding('overlap', node.object, `it is in more than one group: ${someOf(homes)}`)] : []),
      ...(node.ready || working ? [] : [finding('not-ready', node.object, 'it is not Ready')]),
    ];
  };
}

function kubeletAhead({ plan, target, groups, nodes }: Assignment): Finding[] {
  const dependencies = dependenciesOf(plan.spec.groups);
  const lagging = nodes
    .filter((node) => node.controlPlane && isBelow(node, target))
    .map((node) => ({ node, homes: groups.filter(({ labels }) => selector(labels)(node)) }));
  if (!lagging.length) return [];
  return groups.flatMap((group) => {
    if (group.nodes.every((node) => node.controlPlane || isAt(node, target))) return [];
    const before = ancestorsOf(dependencies, group.name);
    const overtaken = lagging.filter(({ homes }) => !homes.some(({ name }) => before.has(name)));
    const names = someOf(overtaken.map(({ node }) => node.name));
    const message = `its workers could overtake the control plane: it depends on no group with ${names}`;
    return overtaken.length ? [finding('kubelet-ahead', `Group ${group.name}`, message)] : [];
  });
}

function untolerated({ name, nodes, tolerations = [] }: Group): Finding[] {
  return nodes.flatMap(({ object, taints }) => {
    const keys = taints
      .filter(
        ({ key, effect }) => ['NoSchedule', 'NoExecute'].includes(effect) && !key.startsWith('node.kubernetes.io/'),
      )
      .filter((taint) => !tolerations.some((toleration) => tolerates(toleration, taint)))
      .map(({ key, effect }) => `${key}:${effect}`);
    const message = `group ${name} does not tolerate ${someOf(keys)}, so the executor's pod may not run there`;
    return keys.length ? [finding('untolerated', object, message)] : [];
  });
}

function progressWarnings(progress: Progress, engine: Engine): Finding[] {
  const members = progress.groups.flatMap((group) => group.members);
  const labelsOf = ({ labels }: Group) =>
    Object.entries(labels)
      .map(([key, value]) => `${key}=${value}`)
      .join(', ');
  return [
    ...progress.ungrouped.map(({ object, kubelet }) =>
      finding('ungrouped', object, `it is in no group, and stays at ${kubelet || 'its version'}`),
    ),
    ...groupsIn(progress, 'Unknown').map((group) =>
      finding('empty-group', `Group ${group.name}`, `no node matches ${labelsOf(group) || 'it'}`),
    ),
    ...members
      .filter(({ node }) => node.cordoned && !engine.isWorkingOn(node))
      .map(({ node, state }) =>
        finding(
          'cordoned',
          node.object,
          `it is cordoned${state === 'held' ? ', and kept out until it is uncordoned' : ''}`,
        ),
      ),
    ...members
      .filter(({ state }) => state === 'unconfirmed')
      .map(({ node }) =>
        finding('disagreement', node.object, `the executor calls it done, but its kubelet reports ${node.kubelet}`),
      ),
  ];
}

/** By reason and then object, one for each. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  const distinct = indexBy(findings.toReversed(), ({ reason, object }) => `${reason} ${object ?? ''}`).values();
  return sortBy(
    distinct,
    ({ reason }) => reason,
    ({ object }) => object ?? '',
  );
}

/** `inWaves` is false for an executor that orders the nodes itself and runs no pod of the plan's on them. */
export function findingsOf(assignment: Assignment, engine: Engine, progress: Progress, inWaves: boolean): Findings {
  const blockersOf = nodeBlockers(assignment);
  const grouped = new Set(assignment.groups.flatMap(({ nodes }) => nodes));
  const found = [
    ...[...grouped].flatMap((node) => blockersOf(node, engine.isWorkingOn(node))),
    ...(inWaves ? kubeletAhead(assignment) : []),
    ...engine.blockers,
  ];
  const isWaived = ({ reason }: Finding) => assignment.allow.includes(reason);
  const warnings = [
    ...found.filter(isWaived),
    ...progressWarnings(progress, engine),
    ...(inWaves ? assignment.groups.flatMap(untolerated) : []),
    ...engine.warnings,
  ];
  return { blockers: found.filter((blocker) => !isWaived(blocker)), warnings };
}
