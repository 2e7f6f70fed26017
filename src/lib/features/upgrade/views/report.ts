// A plan as the operator reads it: the waves, each node, and what is in the way.
import type { NextStep } from '../../../base/errors.ts';
import { groupBy } from '../../../base/collections.ts';
import { count, someOf } from '../../../base/words.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { type GroupProgress, groupsIn, namesIn, type NodeState, type Phase } from '../progress.ts';
import type { Survey } from '../survey.ts';
import {
  accent,
  type Block,
  dim,
  facts,
  good,
  NONE,
  nextStepView,
  sections,
  strong,
  table,
  type Text,
  type Tone,
  toned,
  warn,
} from '../../../report/text.ts';
import { blockersView, warningsView } from '../../../report/findings-view.ts';

const BAR_WIDTH = 10;
const STATE_TONES: Record<NodeState, Tone> = {
  waiting: 'dim',
  pending: 'accent',
  upgrading: 'accent',
  error: 'bad',
  held: 'warn',
  unconfirmed: 'warn',
  done: 'good',
};
const PHASE_TONES: Record<Phase, Tone> = {
  Unknown: 'warn',
  Error: 'bad',
  Progressing: 'accent',
  Waiting: 'dim',
  Complete: 'good',
};

export const stateText = (state: NodeState): Text => toned(STATE_TONES[state], state);

function tally(group: GroupProgress): string {
  return `${namesIn(group, 'done').length}/${group.members.length}`;
}

function bar(group: GroupProgress): Text {
  const filled = Math.floor((BAR_WIDTH * namesIn(group, 'done').length) / (group.members.length || 1));
  return [good('█'.repeat(filled)), dim('░'.repeat(BAR_WIDTH - filled))];
}

/** Plainer than the group's status, which is in the controller's words and says "Progressing" before anything starts. */
function standing(group: GroupProgress): Text {
  const untouched = namesIn(group, 'waiting', 'held', 'done').length === group.members.length;
  const words: Record<Phase, string> = {
    Unknown: 'no nodes',
    Error: `error on ${someOf(namesIn(group, 'error'), 3)}`,
    Progressing: untouched && namesIn(group, 'waiting').length ? 'next' : 'under way',
    Waiting: `after ${someOf(group.dependsOn ?? [], 3)}`,
    Complete: 'complete',
  };
  return toned(PHASE_TONES[group.phase], words[group.phase]);
}

export function wavesView({ groups }: Survey): Text[] {
  const widest = (text: (group: GroupProgress) => string) =>
    groups.reduce((most, group) => Math.max(most, text(group).length), 0);
  const title = ({ wave }: GroupProgress) => `Wave ${wave}`;
  const [titleWidth, nameWidth, tallyWidth] = [widest(title), widest(({ name }) => name), widest(tally)];
  return [...groupBy(groups, ({ wave }) => wave)].flatMap(([wave, members]) => [
    ...(wave > 1 ? [dim('  ↓')] : []),
    ...members.map((group, index) => {
      const isLast = index === members.length - 1;
      const fork = index ? (isLast ? ' └─' : ' ├─') : isLast ? '───' : '─┬─';
      const lead = index ? ' '.repeat(titleWidth) : strong(title(group).padEnd(titleWidth));
      return [
        lead,
        ' ',
        dim(fork),
        ` ${group.name.padEnd(nameWidth)}  `,
        bar(group),
        ` ${tally(group).padStart(tallyWidth)}  `,
        standing(group),
      ];
    }),
  ]);
}

export function headingView({ plan, executor }: Survey): Text[] {
  return facts([
    ['Plan', [strong(plan.metadata.name), ', to ', accent(plan.spec.kubernetesVersion)]],
    ['Executor', executor?.name ?? warn('none is installed')],
  ]);
}

export function nodesView({ plan, groups, engine }: Survey): Block[] {
  const to = plan.spec.kubernetesVersion;
  const rows = groups.flatMap(({ name, members }) =>
    members.map(({ node, state }) => [node.name, name, node.kubelet || NONE, to, stateText(state)]),
  );
  const statuses = engine.statuses.map(({ name, phase, message }) => [name, phase || NONE, message || NONE]);
  return sections(
    rows.length ? [table(['NODE', 'GROUP', 'FROM', 'TO', 'STATE'], rows)] : [],
    statuses.length ? [table(['EXECUTOR OBJECT', 'PHASE', 'MESSAGE'], statuses)] : [],
  );
}

export function findingsView({ warnings, blockers }: Pick<Survey, 'warnings' | 'blockers'>, wide: boolean): Block[] {
  return [...warningsView(warnings, wide), ...blockersView(blockers)];
}

/** What the operator should do now. `toGoOn` is the step for a plan that has only to be carried further. */
function advice(survey: Survey, toGoOn: NextStep | undefined): NextStep | undefined {
  if (survey.blockers.length) return { next: 'Clear what is blocked. Until then, apply writes nothing.' };
  if (survey.beingDeleted)
    return { next: 'The plan is being deleted. Finish that:', commands: [kubectl('cozy upgrade delete')] };
  if (groupsIn(survey, 'Error').length) return survey.engine.remedy;
  if (survey.finished) return undefined;
  if (!groupsIn(survey, 'Progressing').length)
    return { next: "Correct the empty group's labels, or take it out of the plan." };
  return survey.executor
    ? toGoOn
    : { next: 'Install system-upgrade-controller or tuppr, or set spec.upgraded for kube-upgrade.' };
}

export function summaryLine({ summary, finished }: Survey): Text {
  return [
    strong('Summary: '),
    finished ? good(summary) : summary,
    finished && summary !== 'Complete' ? ' (finished, but a group is empty)' : '',
  ];
}

export function adviceView(survey: Survey, toGoOn: NextStep | undefined): Block[] {
  const next = advice(survey, toGoOn);
  return next ? nextStepView(next) : [];
}

function fullView(survey: Survey, wide: boolean, ending: readonly Block[]): Block[] {
  return sections(headingView(survey), wavesView(survey), nodesView(survey), findingsView(survey, wide), ending);
}

export function planView(survey: Survey, wide: boolean): Block[] {
  const left = survey.groups.filter(({ phase }) => phase !== 'Complete' && phase !== 'Unknown');
  const nodes = new Set(
    left.flatMap(({ members }) => members.filter(({ state }) => state !== 'done').map(({ node }) => node)),
  );
  const waves = new Set(left.map(({ wave }) => wave));
  const size = nodes.size
    ? `${count(nodes.size, 'node')} to upgrade, in ${count(waves.size, 'wave')}.`
    : 'No node to upgrade.';
  const next = adviceView(survey, { next: 'Run `kubectl cozy upgrade apply --wait` with the same flags.' });
  return fullView(survey, wide, [size, ...next]);
}

export function statusView(survey: Survey | undefined, wide: boolean): Block[] {
  if (!survey) return ['No upgrade plan is stored in this cluster.'];
  const hasWavesLeft = survey.groups.some((group) => group.open && namesIn(group, 'waiting').length);
  const next = adviceView(
    survey,
    hasWavesLeft ? { next: 'Hand the next wave over:', commands: [kubectl('cozy upgrade apply')] } : undefined,
  );
  return fullView(survey, wide, [summaryLine(survey), ...next]);
}
