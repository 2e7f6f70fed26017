import path from 'node:path';
import { count } from '../../../base/words.ts';
import { PLATFORM_RELEASE } from '../../../cozystack/platform.ts';
import { hasWork, type MigrationReport, type Preview, type RunReport, type Step } from '../preview.ts';
import { bad, type Block, dim, good, sections, strong, type Text } from '../../../report/text.ts';
import { changeCounts, changesView } from '../../../operation/changes-view.ts';
import { warningsView } from '../../../report/findings-view.ts';

const OWED_CHECK = 'The check after migration 50 is still owed, and is made first.';

const title = ({ slot, name }: Pick<MigrationReport, 'slot' | 'name'>): Text =>
  strong(`${slot} ${name ?? '(unknown)'}`);

function stepSummary({ mode, image, followsJob, changes, blockers }: Step): Text {
  if (mode === 'hole') return dim('a hole: this release has nothing here');
  if (mode === 'native') return changes.length || blockers.length ? '' : dim('nothing to change');
  if (followsJob) return 'delegated: its Job is already running, and will be followed';
  return image ? `delegated to a Job with cluster-admin, on ${image}` : ['delegated, but ', bad('there is no image')];
}

function headline(preview: Preview): Text {
  const { command, from, target, steps } = preview;
  if (command === 'repair')
    return hasWork(preview) ? `Repair; the stamp stays at ${from ?? ''}.` : 'Nothing to repair.';
  if (from === null) return `The stamp is created at ${target ?? ''}.`;
  if (!steps.length) return `The stamp is at ${from}: no migration is pending.`;
  return `${count(steps.length, 'migration')} from stamp ${from} to ${target ?? ''}:`;
}

export function previewView(preview: Preview, wide: boolean): Block[] {
  const { namespace, steps, chores } = preview;
  const changes = [...steps.flatMap((step) => step.changes), ...chores];
  const held = `HelmRelease ${namespace}/${PLATFORM_RELEASE} is suspended meanwhile, and ${preview.keepsSuspended ? 'stays so' : 'resumed after success'}.`;
  return sections(
    [headline(preview), ...(preview.owesCheck ? [OWED_CHECK] : [])],
    steps.flatMap((step) => [
      [title(step.slot), '  ', stepSummary(step)],
      ...changesView(step.changes, wide, changes.length),
      ...warningsView(step.warnings, wide, '  '),
    ]),
    changesView(chores, wide),
    hasWork(preview) ? [['Plan: ', changeCounts(changes, wide), '.'], ...(preview.holdsPlatform ? [held] : [])] : [],
    warningsView(preview.warnings, wide),
  );
}

export function stepEndView(step: MigrationReport): Text {
  const { result, changes } = step;
  const written = changes.length ? dim(`  ${count(changes.length, 'change')}`) : '';
  return [result === 'done' ? good('done   ') : bad('failed '), title(step), written];
}

export function backupsView({ migrations }: RunReport): Text[] {
  const files = migrations.flatMap(({ backup }) => backup ?? []);
  const [first] = files;
  if (first === undefined) return [];
  return [files.length === 1 ? `Backup: ${first}` : `Backups: ${files.length} files in ${path.dirname(first)}`];
}

export function outcomeView({ target, stamp, migrations }: RunReport): Block[] {
  const written = migrations.reduce((sum, { changes }) => sum + changes.length, 0);
  const where = `the stamp ${target === null ? 'stays' : 'is'} at ${stamp ?? 'none'}`;
  return [
    [
      good('Done: '),
      migrations.length ? `${count(written, 'change')} in ${count(migrations.length, 'migration')}; ` : '',
      `${where}.`,
    ],
  ];
}
