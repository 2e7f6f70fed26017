// Whose a lock is, and whether that run can still be alive.
import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import os from 'node:os';
import { once } from '../base/collections.ts';
import { codeOf } from '../base/errors.ts';
import { Lease } from '../kube/kinds.ts';
import { holderOf, isHeld } from '../kube/lease.ts';
import { annotationOf, type KubeObject, type Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';

export const SELF = `${os.hostname()}/${process.pid}`;
/** `<holder> <boot ID> <PID namespace>`. Two containers or machines can share a host name, and a process ID with it. */
const PROCESS_SPACE = 'kubectl-cozy/process-space';
const BOOT_ID = '/proc/sys/kernel/random/boot_id';

const ownSpace = once(() =>
  existsSync(BOOT_ID) ? `${readFileSync(BOOT_ID, 'utf8').trim()} ${readlinkSync('/proc/self/ns/pid')}` : 'unknown',
);

export function holderAnnotations(): Record<string, string> {
  return { [PROCESS_SPACE]: `${SELF} ${ownSpace()}` };
}

/** The holder's process ID, if it is one of this host's. */
function localPid(lease: KubeObject | undefined): number | undefined {
  const holder = holderOf(lease) ?? '';
  const [, host, pid] = /^(.*)\/([1-9]\d*)$/.exec(holder) ?? [];
  // Version 0.1.0 takes a lock over without touching the annotation, which then speaks of an earlier holder.
  const space = lease && annotationOf(lease, PROCESS_SPACE);
  const isElsewhere = space?.startsWith(`${holder} `) && space !== `${holder} ${ownSpace()}`;
  return host === os.hostname() && !isElsewhere ? Number(pid) : undefined;
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A process that is killed with its parent stays a zombie until PID 1 collects it, which in a container may be never.
    return /^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}

export function isOurs(lease: KubeObject | undefined): boolean {
  return localPid(lease) === process.pid;
}

/** Null if the lock could be taken. */
export function rivalHolder(lease: KubeObject | undefined, now: number): string | null {
  const pid = localPid(lease);
  const isFree = !isHeld(lease, now) || pid === process.pid || (pid !== undefined && hasEnded(pid));
  return isFree ? null : (holderOf(lease) ?? null);
}

export async function readLockHolder(reader: Reader, ref: Ref): Promise<string | null> {
  return rivalHolder(await find(reader, Lease, ref), reader.now());
}
