import { Cluster } from '../kube/cluster.ts';
import { aimCommandLines } from '../kube/command-lines.ts';
import type { GlobalFlags } from './flags/common.ts';
import { watchForInterrupt } from './interrupt.ts';
import { terminal } from './terminal.ts';

// Never --token: these are printed.
const REPEATED_FLAGS = ['kubeconfig', 'cluster', 'user', 'server', 'certificate-authority', 'as', 'as-group'] as const;

const withoutPassword = (value: string) => value.replace(/^(https?:\/\/)[^/]*@/, '$1');

/** From here on, Ctrl-C aborts the cluster's signal instead of ending the process, so read standard input first. */
export async function connect(flags: GlobalFlags, userAgent: string): Promise<Cluster> {
  const target = {
    ...flags,
    certificateAuthority: flags['certificate-authority'],
    insecureSkipTlsVerify: flags['insecure-skip-tls-verify'],
    asGroups: flags['as-group'],
  };
  const options = {
    retries: flags.retries,
    concurrency: flags.concurrency,
    requestTimeoutMs: flags['request-timeout'],
    userAgent,
    trace: flags.verbose ? (line: string) => terminal.trace(line) : undefined,
    warn: (message: string) => terminal.warn(message),
  };
  const cluster = await Cluster.connect(target, options, watchForInterrupt());
  const { context } = cluster.identity;
  aimCommandLines([
    ...(context ? [['context', context] as const] : []),
    ...REPEATED_FLAGS.flatMap((name) =>
      [flags[name] ?? []].flat().map((value) => [name, withoutPassword(value)] as const),
    ),
  ]);
  return cluster;
}
