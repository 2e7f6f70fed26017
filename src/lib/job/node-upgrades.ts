// How kube-upgrade, the system-upgrade-controller (SUC) and tuppr show that they are at work on nodes, whoever asked them.
import { listAt, stringAt, stringsAt } from '../base/json.ts';
import { defineKind } from '../kube/kinds.ts';
import { kubeletVersionOf } from '../kube/nodes.ts';
import { annotationOf, conditionOf, type KubeObject, phaseOf } from '../kube/objects.ts';
import { list, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';

export const KubeUpgradePlan = defineKind('kubeupgrade.heathcliff.eu/v1alpha3', 'KubeUpgradePlan');
export const SucPlan = defineKind('upgrade.cattle.io/v1', 'Plan');
export const KubernetesUpgrade = defineKind('tuppr.home-operations.com/v1alpha1', 'KubernetesUpgrade');
const TalosUpgrade = defineKind('tuppr.home-operations.com/v1alpha1', 'TalosUpgrade');

/** The annotations through which kube-upgrade's daemon is told what to do with its node, and answers. */
export const DAEMON_VERSION = 'node.kube-upgrade.heathcliff.eu/kubernetesVersion';
export const DAEMON_STATUS = 'node.kube-upgrade.heathcliff.eu/status';
const TUPPR_AT_WORK = ['PreHook', 'Draining', 'Upgrading', 'Rebooting', 'PostHook'];

export function isDaemonAtWork(node: KubeObject): boolean {
  return ['upgrading', 'rebasing'].includes(annotationOf(node, DAEMON_STATUS) ?? '');
}

/** Its daemon may start, or try again, at any moment. */
function isHandedOver(node: KubeObject): boolean {
  return ['pending', 'error'].includes(annotationOf(node, DAEMON_STATUS) ?? '');
}

export function daemonInFlight(node: KubeObject): Finding[] {
  const message = `the daemon is taking it to ${annotationOf(node, DAEMON_VERSION) ?? 'a new image'}`;
  return isDaemonAtWork(node) ? [finding('in-flight', node, message)] : [];
}

/** The hosts that a SUC Plan is upgrading. */
export const applyingOf = (plan: KubeObject | undefined) => stringsAt(plan, 'status', 'applying');

export const tupprVersionOf = (upgrade: KubeObject | undefined) => stringAt(upgrade, 'spec', 'kubernetes', 'version');

function tupprFinding(upgrade: KubeObject): Finding {
  const talos = stringAt(upgrade, 'spec', 'talos', 'version');
  const goal = talos ? `Talos ${talos}` : (tupprVersionOf(upgrade) ?? 'another version');
  return finding('in-flight', upgrade, `tuppr is upgrading the cluster to ${goal}`);
}

/** A suspension stops tuppr, but not the Job in which talosctl runs. */
export function tupprInFlight(upgrade: KubeObject | undefined, kubelets: readonly string[]): Finding[] {
  if (!upgrade) return [];
  const progressing = conditionOf(upgrade, 'Progressing');
  const runsOn =
    progressing?.reason === 'Suspended' &&
    Boolean(stringAt(upgrade, 'status', 'jobName')) &&
    kubelets.some((version) => version !== tupprVersionOf(upgrade));
  const isAtWork = progressing ? progressing.status === 'True' : TUPPR_AT_WORK.includes(phaseOf(upgrade) ?? '');
  return isAtWork || runsOn ? [tupprFinding(upgrade)] : [];
}

/** It may take a node at any moment. Between two nodes it is Pending. */
function isTupprUnderWay(upgrade: KubeObject): boolean {
  const phase = phaseOf(upgrade) ?? '';
  const isBetweenNodes = phase === 'Pending' && listAt(upgrade, 'status', 'completedNodes').length > 0;
  return isBetweenNodes || phase === 'HealthChecking' || TUPPR_AT_WORK.includes(phase);
}

export async function readTalosUpgrades(reader: Reader): Promise<Finding[]> {
  return (await list(reader, TalosUpgrade)).filter(isTupprUnderWay).map(tupprFinding);
}

/** It needs no stored plan, whose namespace other jobs do not know. */
export async function readKubernetesUpgrades(reader: Reader, nodes: readonly KubeObject[]): Promise<Finding[]> {
  const [plans, upgrades] = await Promise.all([list(reader, SucPlan), list(reader, KubernetesUpgrade)]);
  const kubelets = nodes.map(kubeletVersionOf);
  const handedOver = nodes.filter(isHandedOver);
  // Nodes keep their annotations when the plan, and with it the daemon, is deleted.
  const awaited = handedOver.length && (await list(reader, KubeUpgradePlan)).length ? handedOver : [];
  return [
    ...nodes.flatMap(daemonInFlight),
    ...awaited.map((node) => finding('in-flight', node, 'its upgrade daemon may start at any moment')),
    ...plans
      .filter((plan) => applyingOf(plan).length)
      .map((plan) => finding('in-flight', plan, `it is upgrading ${applyingOf(plan).join(', ')}`)),
    ...upgrades.flatMap((one) => (isTupprUnderWay(one) ? [tupprFinding(one)] : tupprInFlight(one, kubelets))),
  ];
}
