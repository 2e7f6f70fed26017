// What `platform check` and `node check` share on the command line.
import { Flags } from '@oclif/core';
import { EXIT, type ExitCode } from '../../base/errors.ts';
import { versionTag } from '../../checks/platform/upgrade-path.ts';
import { parseSkip, type Results, type RunOptions } from '../../checks/run.ts';
import { checked } from './common.ts';
import { terminal } from '../terminal.ts';

export const EXIT_BY_VERDICT: Record<Results['verdict'], ExitCode> = {
  unknown: EXIT.failed,
  fail: EXIT.attention,
  warn: EXIT.done,
  pass: EXIT.done,
};

export function skipFlag(checks: readonly { id: string }[]) {
  return Flags.string({
    summary: 'Checks to leave out, with commas between them; repeatable.',
    description: `One of: ${checks.map(({ id }) => id).join(', ')}.`,
    helpValue: 'ID',
    multiple: true,
    multipleNonGreedy: true,
  });
}

export function releaseFlag(summary: string) {
  return Flags.string({ summary, helpValue: 'vX.Y.Z', parse: checked('a version such as v1.6.2', versionTag) });
}

export function runOptions({ skip = [] }: { skip?: string[] }, checks: readonly { id: string }[]): RunOptions {
  return { skip: parseSkip(skip, checks), reporter: terminal };
}
