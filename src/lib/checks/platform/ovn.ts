// OVN's databases are Raft clusters that remember members which are gone. With one, the next restart can lose quorum.
import { unique } from '../../base/collections.ts';
import { Failure } from '../../base/errors.ts';
import { listAt, stringAt } from '../../base/json.ts';
import { count, shorten } from '../../base/words.ts';
import { platformValues } from '../../cozystack/platform.ts';
import { type ExecOutput, FixedCommand } from '../../kube/exec.ts';
import { Deployment, Node } from '../../kube/kinds.ts';
import { isControlPlane } from '../../kube/nodes.ts';
import { idOf, isDeleting } from '../../kube/objects.ts';
import { find, list } from '../../kube/reader.ts';
import { fail, judged, skipped } from '../check.ts';
import { selects } from '../../kube/selector.ts';
import { isReady } from '../../health/status.ts';
import type { PlatformCheck, PlatformContext } from './context.ts';

const NAMESPACE = 'cozy-kubeovn';
const CENTRAL = 'ovn-central';
const DATABASES = Object.entries({
  OVN_Northbound: FixedCommand.of(CENTRAL, [
    'ovn-appctl',
    '-t',
    '/var/run/ovn/ovnnb_db.ctl',
    'cluster/status',
    'OVN_Northbound',
  ]),
  OVN_Southbound: FixedCommand.of(CENTRAL, [
    'ovn-appctl',
    '-t',
    '/var/run/ovn/ovnsb_db.ctl',
    'cluster/status',
    'OVN_Southbound',
  ]),
});

/** One member that a database should have. A dual-stack node may take part with either of its addresses. */
export interface Seat {
  name: string;
  ips: readonly string[];
}

/** An IPv6 address has many spellings. */
function canonical(ip: string): string {
  const url = `http://[${ip}]`;
  return URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : ip;
}

export function parseMembers(database: string, { exitCode, stdout, stderr }: ExecOutput): string[] {
  const unreadable = (cause: string) => new Failure(`cannot read the members of ${database}: ${shorten(cause, 300)}`);
  if (exitCode !== 0) throw unreadable(`ovn-appctl ended with ${exitCode}: ${stderr.trim()}`);
  const servers = /^Servers:\s*?\n((?:[ \t]+\S.*\r?(?:\n|$))+)/m.exec(stdout)?.[1];
  if (!servers) throw unreadable('ovn-appctl lists no servers');
  return servers
    .trim()
    .split('\n')
    .map((line) => {
      const [, bracketed, bare] = /\bat (?:tcp|ssl):(?:\[([^\]]+)\]|([^\s)]+)):\d+/.exec(line) ?? [];
      const ip = bracketed ?? bare;
      if (!ip) throw unreadable(`there is no address in "${line.trim()}"`);
      return canonical(ip);
    });
}

export function mismatches(members: readonly string[], seats: readonly Seat[]): string[] {
  const distinct = unique(members);
  const takers = ({ ips }: Seat) => distinct.filter((ip) => ips.includes(ip)).length;
  return [
    ...distinct.filter((ip) => members.indexOf(ip) !== members.lastIndexOf(ip)).map((ip) => `repeats ${ip}`),
    ...distinct.filter((ip) => !seats.some(({ ips }) => ips.includes(ip))).map((ip) => `has the stray member ${ip}`),
    ...seats.filter((seat) => takers(seat) > 1).map(({ name }) => `has ${name} more than once`),
    ...seats.filter((seat) => takers(seat) === 0).map(({ name }) => `lacks ${name}`),
  ];
}

async function readSeats(context: PlatformContext): Promise<Seat[]> {
  const values = platformValues(await context.platformPackage());
  const configured = stringAt(values, 'networking', 'kubeovn', 'MASTER_NODES')?.match(/[^,\s]+/g);
  if (configured) return configured.map((ip) => ({ name: ip, ips: [canonical(ip)] }));
  return (await list(context.reader, Node)).filter(isControlPlane).map((node) => ({
    name: `node ${node.metadata.name}`,
    ips: listAt(node, 'status', 'addresses')
      .filter((address) => stringAt(address, 'type') === 'InternalIP')
      .map((address) => canonical(stringAt(address, 'address') ?? '')),
  }));
}

export const ovn: PlatformCheck = {
  id: 'ovn',
  async run(context) {
    const central = await find(context.reader, Deployment, { namespace: NAMESPACE, name: CENTRAL });
    if (!central) return skipped('Kube-OVN is not installed');
    const [pods, seats] = await Promise.all([context.systemPods(), readSeats(context)]);
    const name = pods.find((pod) => selects(central, pod) && isReady(pod) && !isDeleting(pod))?.metadata.name;
    if (!name) throw new Failure(`${idOf(central)} has no Ready pod to ask for the members of its databases`);

    const states = await Promise.all(
      DATABASES.map(async ([database, status]) => {
        const output = await context.cluster.reader.inspect({ namespace: NAMESPACE, name }, status);
        return { database, status, problems: mismatches(parseMembers(database, output), seats) };
      }),
    );
    const wrong = states.filter(({ problems }) => problems.length);
    const finding =
      wrong[0] &&
      fail('members', central, wrong.map(({ database, problems }) => `${database} ${problems.join(', ')}`).join('; '), {
        kubectl: `exec ${name} -n ${NAMESPACE} -c ${CENTRAL} -- ${wrong[0].status.command.words.join(' ')}`,
      });
    return judged([finding], `both databases have their ${count(seats.length, 'member')}`, {
      members:
        'Remove a stray or repeated member with `cluster/kick DATABASE ID` in place of `cluster/status DATABASE`. For one that is lacking, look at the ovn-central pod of its node.',
    });
  },
};
