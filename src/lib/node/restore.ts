import type { NextStep } from '../base/errors.ts';
import { readPodsOn } from '../health/drain/pods.ts';
import { NODES_LOCK } from '../job/places.ts';
import { kubectl } from '../kube/command-lines.ts';
import { isCordoned } from '../kube/nodes.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Operation } from '../operation/operation.ts';
import type { Probe } from '../operation/until.ts';
import { type Finding, finding } from '../report/finding.ts';
import { NodeReading } from './checks/context.ts';
import { amendNote, endMaintenance, uncordon } from './cordon.ts';
import { type Maintenance, maintenanceOf } from './maintenance.ts';
import { awaitedOfKubelet, hasRebooted, readAwaited } from './readiness.ts';
import { containersOf, recoveryProbe } from './recovery.ts';
import {
  type NodeProgress,
  type NodeSettings,
  type NodesResult,
  progressOf,
  readNode,
  resultOf,
  stageOf,
  Turn,
} from './turn.ts';
import { restorePreviewView } from './views/preview.ts';
import { restoredView } from './views/result.ts';

const INTERVAL_MS = 2000;
const WAIT_ON = 'Run the command again to wait on.';

/** What `--skip` can leave out here. */
export const WAITS = ['quorum', 'replicas', 'ovn', 'vms', 'budgets'];
const WAIT_OF: Readonly<Record<string, string>> = {
  'api-server': 'quorum',
  offline: 'replicas',
  faulty: 'replicas',
  tainted: 'replicas',
  ovn: 'ovn',
  'no-vms': 'vms',
};

interface AfterReboot {
  oldBootId?: string;
  /** One more wait, before the node takes work. */
  beforeUncordon?: () => Promise<void>;
}

/** @warning uncordoned Something else has uncordoned the node. */
function warnIfUncordoned({ run }: Turn, node: KubeObject): void {
  if (isCordoned(node) || maintenanceOf(node)?.uncordoned !== false) return;
  const message = 'was uncordoned by its command or by hand, so it took pods before it was checked';
  run.warn(finding('uncordoned', node, message));
}

/** Gives the note, with what the wait has added to it. */
async function awaitKubelet(turn: Turn, before: Maintenance, oldBootId: string | undefined): Promise<Maintenance> {
  const { name } = turn;
  let { lastBoot } = before;
  const look: Probe = async ({ reader }) => {
    const pods = oldBootId === undefined ? [] : await readPodsOn(reader, name);
    const node = await readNode(reader, name);
    warnIfUncordoned(turn, node);
    // A pod that tolerates the cordon may start between the command and the reboot.
    if (lastBoot && !hasRebooted(node, lastBoot.id))
      lastBoot = { ...lastBoot, containers: { ...containersOf(pods), ...lastBoot.containers } };
    else if (lastBoot?.apiServer !== undefined)
      lastBoot = { ...lastBoot, endedBy: lastBoot.endedBy ?? new Date(reader.now()).toISOString() };
    return awaitedOfKubelet(node, oldBootId);
  };
  const remedy =
    oldBootId === undefined
      ? { next: WAIT_ON }
      : {
          next: `${WAIT_ON} If it is up and keeps its boot ID, reboot it yourself, or give it back as it is:`,
          commands: [kubectl(`cozy node restore ${name}`)],
        };
  await turn.until(`${name} to be back`, look, remedy, INTERVAL_MS);
  if (lastBoot) await turn.onceAnswered((run) => turn.changeNode((node) => amendNote(node, { lastBoot }), run));
  return { ...before, lastBoot };
}

export async function restoreNode(
  turn: Turn,
  noted: Maintenance,
  { oldBootId, beforeUncordon }: AfterReboot = {},
): Promise<void> {
  const { name, progress } = turn;
  const { skip } = turn.settings.checks;
  const without = (id: string) =>
    kubectl(`cozy node restore ${name} --skip ${[...WAITS.filter((one) => skip.has(one)), id].join(',')}`);
  progress.state = 'restoring';
  turn.say('waiting until it is back');
  const before = await awaitKubelet(turn, noted, oldBootId);
  const remedy = (pending: readonly Finding[]): NextStep => {
    const [id] = pending.flatMap(({ reason }) => WAIT_OF[reason] ?? []);
    return id
      ? { next: `${WAIT_ON} If this cannot end, go on without it:`, commands: [without(id)] }
      : { next: `${WAIT_ON} --skip quorum, replicas, ovn or vms leaves out a wait that cannot end.` };
  };
  await turn.until(`${name} to be back`, ({ reader }) => readAwaited(reader, name, before, skip), remedy, INTERVAL_MS);
  await beforeUncordon?.();
  await turn.changeNode((node) => {
    warnIfUncordoned(turn, node);
    return uncordon(node);
  });
  if (!skip.has('budgets')) {
    const stillWeak = recoveryProbe(name, before);
    await turn.until(`the apps of ${name} to recover`, ({ reader }) => stillWeak(reader), {
      next: `No other node may go yet. ${WAIT_ON} If these will not recover, go on without them:`,
      commands: [without('budgets')],
    });
  }
  await turn.changeNode(endMaintenance);
  progress.state = 'done';
}

/** @blocker not-ours `restore` of a node that the plugin did not drain. */
function notOurs(node: KubeObject): Finding {
  if (!isCordoned(node)) return finding('not-ours', node, 'this plugin has not drained it, or has restored it already');
  const blocker = finding('not-ours', node, 'someone else has cordoned it; ask them before you lift that');
  return { ...blocker, commands: [kubectl(`uncordon ${node.metadata.name}`)] };
}

export function nodeRestore(name: string, settings: NodeSettings): Operation<NodeProgress, NodesResult> {
  return {
    lock: NODES_LOCK,

    async preview(reader) {
      const node = await new NodeReading(reader).node(name);
      const before = maintenanceOf(node);
      return {
        agenda: progressOf(name, before ? 'drained' : 'waiting'),
        stages: before ? [{ stage: stageOf(name), changes: [...uncordon(node), ...endMaintenance(node)] }] : [],
        question: `Restore ${name}?`,
        blockers: before ? [] : [notOurs(node)],
        warnings: [],
        remedy: { next: 'Only a node that this plugin has drained can be restored.' },
        view: () => (before ? restorePreviewView(node, before, settings.checks.skip) : []),
      };
    },

    async carryOut(run, progress) {
      const node = await readNode(run.reader, name);
      const before = maintenanceOf(node);
      if (!before) {
        run.refuseIf([notOurs(node)]);
        return;
      }
      const turn = new Turn(run, progress, settings);
      await turn.take(() => restoreNode(turn, before));
    },

    result: (progress, account) => resultOf([progress], account),
    view: (_result, progress) => restoredView(progress),
  };
}
