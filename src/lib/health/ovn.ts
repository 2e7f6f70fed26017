// OVN's two databases are Raft clusters, with a member of each in every ovn-central pod.
import { Failure } from '../base/errors.ts';
import { numberAt } from '../base/json.ts';
import { shorten } from '../base/words.ts';
import { type Component, findComponent } from '../cozystack/components.ts';
import { type ExecOutput, FixedCommand } from '../kube/exec.ts';
import { isDeleting, type KubeObject } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import { isReady } from './status.ts';

export const OVN_NAMESPACE = 'cozy-kubeovn';
/** The name of the Deployment and of its container. */
export const OVN_CENTRAL = 'ovn-central';
export const OVN_CENTRAL_PODS = { namespace: OVN_NAMESPACE, labels: { app: OVN_CENTRAL } };

/** Each database with the command that shows one member's view of it. */
export const OVN_DATABASES = Object.entries({
  OVN_Northbound: FixedCommand.of(OVN_CENTRAL, [
    'ovn-appctl',
    '-t',
    '/var/run/ovn/ovnnb_db.ctl',
    'cluster/status',
    'OVN_Northbound',
  ]),
  OVN_Southbound: FixedCommand.of(OVN_CENTRAL, [
    'ovn-appctl',
    '-t',
    '/var/run/ovn/ovnsb_db.ctl',
    'cluster/status',
    'OVN_Southbound',
  ]),
});

export function findOvn(reader: Reader): Promise<Component | undefined> {
  return findComponent(reader, { namespace: OVN_NAMESPACE, release: 'kubeovn', deployment: OVN_CENTRAL });
}

export function membersWanted(central: KubeObject): number {
  return numberAt(central, 'spec', 'replicas') ?? 1;
}

export function isLiveMember(pod: KubeObject): boolean {
  return isReady(pod) && !isDeleting(pod);
}

/** An IPv6 address has many spellings. */
export function canonicalIp(ip: string): string {
  const url = `http://[${ip}]`;
  return URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : ip;
}

function unreadable(database: string, cause: string): Failure {
  return new Failure(`cannot read the members of ${database}: ${shorten(cause, 300)}`);
}

function statusText(database: string, { exitCode, stdout, stderr }: ExecOutput): string {
  if (exitCode !== 0) throw unreadable(database, `ovn-appctl ended with ${exitCode}: ${stderr.trim()}`);
  return stdout;
}

export function parseMembers(database: string, output: ExecOutput): string[] {
  const servers = /^Servers:\s*?\n((?:[ \t]+\S.*\r?(?:\n|$))+)/m.exec(statusText(database, output))?.[1];
  if (!servers) throw unreadable(database, 'ovn-appctl lists no servers');
  return servers
    .trim()
    .split('\n')
    .map((line) => {
      const [, bracketed, bare] = /\bat (?:tcp|ssl):(?:\[([^\]]+)\]|([^\s)]+)):\d+/.exec(line) ?? [];
      const ip = bracketed ?? bare;
      if (!ip) throw unreadable(database, `there is no address in "${line.trim()}"`);
      return canonicalIp(ip);
    });
}

/** Why the member that gave this status takes no part in its database yet; undefined if it does. */
export function whyNotJoined(database: string, output: ExecOutput): string | undefined {
  const text = statusText(database, output);
  const [status, leader] = [/^Status:(.*)/m, /^Leader:(.*)/m].map((line) => line.exec(text)?.[1]?.trim());
  if (status !== 'cluster member') return `is no member of ${database} yet (${status || 'no status'})`;
  return leader && leader !== 'unknown' ? undefined : `knows no leader of ${database}`;
}
