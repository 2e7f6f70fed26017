// What the slots of one run, or the one slot of a repair, share.
import { Failure } from '../../base/errors.ts';
import type { Reporter } from '../../report/reporter.ts';
import { describeFinding, type Finding } from '../../report/finding.ts';
import { readStamp, type Stamp } from '../../cozystack/stamp.ts';
import type { Cluster } from '../../kube/cluster.ts';
import type { Reader } from '../../kube/reader.ts';
import type { Lock } from './lock.ts';
import type { MigrationReport, Preview, RunReport } from './preview.ts';

export interface RunOptions {
  inHook: boolean;
  skipBlocked: boolean;
  backupDir: string | undefined;
  /** For each delegated Job. */
  timeoutMs?: number;
  reporter: Reporter;
  onStepEnd: (step: MigrationReport) => void;
}

export interface Run extends RunOptions {
  /** Its requests end when the lock is lost. */
  cluster: Cluster;
  /** Still works after an interrupt. */
  cleanUp: Cluster;
  lock: Lock;
  by: string;
  preview: Preview;
  report: RunReport;
  warn: (warning: Finding) => void;
}

/** Reads the stamp, and notes it in the report as the last value seen. */
export async function seeStamp({ preview, report }: Run, reader: Reader): Promise<Stamp> {
  const stamp = await readStamp(reader, preview.namespace);
  report.stamp = stamp.version;
  return stamp;
}

export function refuseIf(blockers: readonly Finding[]): void {
  const [first, ...others] = blockers.map(describeFinding);
  if (first)
    throw new Failure(first, { details: others, commands: blockers.flatMap(({ commands }) => commands ?? []) });
}
