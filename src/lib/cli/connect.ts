import { Cluster } from '../kube/cluster.ts';
import type { GlobalFlags } from './flags.ts';
import { watchForInterrupt } from './interrupt.ts';
import { terminal } from './terminal.ts';

/** From here on, Ctrl-C aborts the cluster's signal instead of ending the process, so read standard input first. */
export function connect(flags: GlobalFlags, userAgent: string): Promise<Cluster> {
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
  return Cluster.connect(target, options, watchForInterrupt());
}
