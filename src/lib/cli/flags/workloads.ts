import { Flags } from '@oclif/core';
import { allNamespacesFlag, namespaceFlag } from './common.ts';

export const scopeFlags = {
  namespace: namespaceFlag('Read only this namespace.'),
  'all-namespaces': allNamespacesFlag,
  'bucket-names': Flags.option({
    options: ['auto', 'prefixed', 'short'] as const,
    default: 'auto',
    summary:
      "How the controller names a Bucket app's Workload: bucket-bucket-APP (prefixed) or bucket-APP (short). " +
      'With auto, the Workloads that are read decide.',
  })(),
};
