import { childController } from '../../src/lib/base/signals.ts';
import { Cluster } from '../../src/lib/kube/cluster.ts';

const DEFAULTS = { retries: 0, concurrency: 16, requestTimeoutMs: 60_000, userAgent: 'test', warn() {} };

/** The plugin's own client, in this process, through the sandbox's proxy. */
export function connect(sandbox, { flags, signal = childController().signal, ...options } = {}) {
  return Cluster.connect({ kubeconfig: sandbox.kubeconfig, ...flags }, { ...DEFAULTS, ...options }, signal);
}
