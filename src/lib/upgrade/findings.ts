// The blockers and warnings that hold for every executor.
import { indexBy, sortBy } from '../base/collections.ts';
import { someOf } from '../base/words.ts';
import { type Finding, finding } from '../report/finding.ts';
import type { Assignment, ExecutorState } from './executors/executor.ts';
import { isAt, isBelow, type NodeFacts, selector, tolerates } from './node.ts';
import { ABSENT, PRESENT } from './plan/plan.ts';
import { ancestorsOf, dependenciesOf } from './plan/waves.ts';
import { type Group, groupsIn, type RolloutProgress } from './progress.ts';
import { compareVersions, skipsMinor, type Version } from './version.ts';

/** The blockers that `--allow` can turn into warnings. */
export const WAIVABLE = ['not-ready', 'minor-skip', 'retrying', 'os-too-old', 'pinned-image', 'drain-held'] as const;

/** Talos 1.N runs Kubernetes up to 1.(N + 23). */
const TALOS_LEAD = 23;

export interface Findings {
  blockers: Finding[];
  warnings: Finding[];
}

/**
 * @blocker downgrade A node is newer than the target, without `allowDowngrade`. k3s refuses even with it.
 * @blocker minor-skip A node is over one minor version from the target.
 * @blocker distribution A node's version has another suffix than the target.
 * @blocker unknown-version A node's version cannot be read.
 */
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

/** @blocker os-too-old Talos 1.N supports Kubernetes only up to 1.(N + 23). */
function osTooOld({ object, osImage }: NodeFacts, target: Version): Finding[] {
  const [, talos, minor] = /^Talos \((v1\.(\d+)\.[^)]*)\)/.exec(osImage) ?? [];
  const newest = Number(minor) + TALOS_LEAD;
  if (!talos || target.semver.minor <= newest) return [];
  return [
    finding('os-too-old', object, `its Talos ${talos} supports Kubernetes up to 1.${newest}; upgrade Talos first`),
  ];
}

/**
 * The rule for one grouped node, which also holds when it is read again in the middle of a pass.
 * @blocker not-ready A node is not Ready, and the executor is not working on it.
 * @blocker overlap A node is in two groups.
 */
export function nodeBlockers({ plan, target, groups }: Assignment): (node: NodeFacts, working: boolean) => Finding[] {
  const selectors = groups.map(({ name, labels }) => ({ name, selects: selector(labels) }));
  return (node, working) => {
    const homes = selectors.filter(({ selects }) => selects(node)).map(({ name }) => name);
    return [
      ...versionBlockers(node, target, plan.spec.allowDowngrade),
      ...osTooOld(node, target),
      ...(homes.length > 1 ? [finding('overlap', node.object, `it is in more than one group: ${someOf(homes)}`)] : []),
      ...(node.ready || working ? [] : [finding('not-ready', node.object, 'it is not Ready')]),
    ];
  };
}

/**
 * No kubelet may be newer than the control plane. So that goes first on the way up, and last on the way down.
 * @blocker kubelet-ahead Workers could overtake the control plane. In a downgrade, they must go first.
 */
function kubeletAhead({ plan, target, groups, nodes }: Assignment): Finding[] {
  const dependencies = dependenciesOf(plan.spec.groups);
  type Test = (node: NodeFacts) => boolean;

  function outOfOrder(goesFirst: Test, follows: Test, danger: string): Finding[] {
    const first = nodes
      .filter(goesFirst)
      .map((node) => ({ node, homes: groups.filter(({ labels }) => selector(labels)(node)) }));
    return groups
      .filter((group) => first.length && group.nodes.some(follows))
      .flatMap((group) => {
        const before = ancestorsOf(dependencies, group.name);
        const overtaken = first.filter(({ homes }) => !homes.some(({ name }) => before.has(name)));
        const message = `${danger}: it depends on no group with ${someOf(overtaken.map(({ node }) => node.name))}`;
        return overtaken.length ? [finding('kubelet-ahead', `Group ${group.name}`, message)] : [];
      });
  }

  const dropsMinor: Test = ({ version }) =>
    plan.spec.allowDowngrade && version !== undefined && version.semver.minor > target.semver.minor;
  return [
    ...outOfOrder(
      (node) => node.controlPlane && isBelow(node, target),
      (node) => !node.controlPlane && !isAt(node, target),
      'its workers could overtake the control plane',
    ),
    ...outOfOrder(
      (node) => !node.controlPlane && dropsMinor(node),
      (node) => node.controlPlane && dropsMinor(node),
      'its control plane could go back before the workers',
    ),
  ];
}

/** @warning untolerated The executor's pod does not tolerate a node's taint. */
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

/**
 * @warning ungrouped A node is in no group.
 * @warning empty-group A group has no nodes.
 * @warning cordoned A node is cordoned.
 * @warning disagreement Executor and kubelet disagree.
 */
function progressWarnings(progress: RolloutProgress, executorState: ExecutorState): Finding[] {
  const members = progress.groups.flatMap((group) => group.members);
  const labelsOf = ({ labels }: Group) =>
    Object.entries(labels)
      .map(([key, value]) =>
        value === ABSENT ? `lacks label ${key}` : `has label ${key}${value === PRESENT ? '' : `=${value}`}`,
      )
      .join(' and ');
  return [
    ...progress.ungrouped.map(({ object, kubelet }) =>
      finding('ungrouped', object, `it is in no group, and stays at ${kubelet || 'its version'}`),
    ),
    ...groupsIn(progress, 'Unknown').map((group) =>
      finding('empty-group', `Group ${group.name}`, `no node ${labelsOf(group) || 'is in it'}`),
    ),
    ...members
      .filter(({ node }) => node.cordoned && !executorState.isWorkingOn(node))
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
export function findingsOf(
  assignment: Assignment,
  executorState: ExecutorState,
  progress: RolloutProgress,
  inWaves: boolean,
): Findings {
  const blockersOf = nodeBlockers(assignment);
  const grouped = new Set(assignment.groups.flatMap(({ nodes }) => nodes));
  const found = [
    // First, so that of two findings for one cause the executor's own is kept.
    ...executorState.blockers(progress),
    ...[...grouped].flatMap((node) => blockersOf(node, executorState.isWorkingOn(node))),
    ...(inWaves ? kubeletAhead(assignment) : []),
  ];
  const isWaived = ({ reason }: Finding) => assignment.allow.includes(reason);
  const warnings = [
    ...found.filter(isWaived),
    ...progressWarnings(progress, executorState),
    ...(inWaves ? assignment.groups.flatMap(untolerated) : []),
    ...executorState.warnings,
  ];
  return { blockers: found.filter((blocker) => !isWaived(blocker)), warnings };
}
