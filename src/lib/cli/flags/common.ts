// Flags that mean the same in every command that has them.
import { Flags, type Interfaces } from '@oclif/core';
import { parseDuration } from '../../base/duration.ts';
import { DNS_LABEL } from '../../kube/objects.ts';

/** The `parse` of a flag whose `read` gives undefined for a bad value. `expected` finishes "it is not …". */
export function checked<T>(expected: string, read: (text: string) => T | undefined): (text: string) => Promise<T> {
  return (text) => {
    const value = read(text);
    return value === undefined ? Promise.reject(new Error(`"${text}" is not ${expected}`)) : Promise.resolve(value);
  };
}

const positiveDuration = Flags.custom<number>({
  helpValue: 'DURATION',
  parse: checked('a duration above zero, such as 90s, 5m or 1h30m', (text) => parseDuration(text) || undefined),
});

/** In milliseconds. */
export function durationFlag(summary: string, byDefault: string) {
  return positiveDuration({
    summary,
    default: parseDuration(byDefault) ?? 0,
    defaultHelp: () => Promise.resolve(byDefault),
  });
}

export function optionalDurationFlag(summary: string) {
  return positiveDuration({ summary });
}

export const parseNamespace = checked('the name of a namespace', (text) => (DNS_LABEL.test(text) ? text : undefined));

export function namespaceFlag(summary: string) {
  return Flags.string({ char: 'n', summary, helpValue: 'NAMESPACE', parse: parseNamespace });
}

export const allNamespacesFlag = Flags.boolean({
  char: 'A',
  summary: 'Read all namespaces, which is also the default.',
  exclusive: ['namespace'],
});

export function checkFlag(unless: string) {
  return Flags.boolean({ summary: `Exit 3 unless ${unless}.` });
}

const backupDirFlag = Flags.string({
  summary: 'Folder for backups and records. Default: kubectl-cozy/backups under $XDG_STATE_HOME or ~/.local/state.',
  helpValue: 'DIR',
});

/** A command that has `more` formats prints those itself. */
export function outputFlag(...more: readonly string[]) {
  return Flags.string({
    char: 'o',
    options: ['table', 'wide', 'json', 'yaml', ...more],
    default: 'table',
    summary: 'Output format.',
  });
}

const helpGroup = 'CONNECTION';
const connection = (helpValue: string, summary: string) => Flags.string({ summary, helpValue, helpGroup });
const repeatable = (helpValue: string, summary: string) =>
  Flags.string({ summary, helpValue, helpGroup, multiple: true, multipleNonGreedy: true });

export const globalFlags = {
  output: outputFlag(),
  snapshot: connection('FILE', 'Read this file of `snapshot save` in place of a cluster. Not for waits or writes.'),
  kubeconfig: connection('FILE', 'Kubeconfig to use in place of $KUBECONFIG or ~/.kube/config.'),
  context: connection('NAME', 'Kubeconfig context to use.'),
  cluster: connection('NAME', 'Kubeconfig cluster to use.'),
  user: connection('NAME', 'Kubeconfig user to use.'),
  server: Flags.string({ char: 's', summary: 'Address of the API server.', helpValue: 'URL', helpGroup }),
  'tls-server-name': connection('NAME', "Name to expect in the server's certificate."),
  'certificate-authority': connection('FILE', "CA certificate to check the server's against."),
  'insecure-skip-tls-verify': Flags.boolean({ summary: "Do not check the server's certificate.", helpGroup }),
  token: connection('TOKEN', 'Bearer token.'),
  'client-certificate': connection('FILE', 'Certificate to log in with.'),
  'client-key': connection('FILE', 'Key of that certificate.'),
  username: connection('NAME', 'User for basic authentication.'),
  password: connection('PASSWORD', 'Password for basic authentication.'),
  as: connection('USER', 'User to impersonate.'),
  'as-uid': connection('UID', 'UID to impersonate.'),
  'as-group': repeatable('GROUP', 'Group to impersonate; repeatable.'),
  'as-user-extra': repeatable('KEY=VALUE', 'Extra field to impersonate; repeatable.'),
  'disable-compression': Flags.boolean({ summary: 'Ask for replies that are not compressed.', helpGroup }),
  'warnings-as-errors': Flags.boolean({ summary: 'Exit 1 at the end if the API server sent a warning.', helpGroup }),
  // Taken so that a script can pass one set of flags to both. The plugin caches nothing, and has no Kubernetes version.
  'cache-dir': Flags.string({ hidden: true }),
  'match-server-version': Flags.boolean({ hidden: true }),
  'request-timeout': Flags.custom<number>({
    parse: checked('a duration such as 30s', (text) => parseDuration(/^\d+$/.test(text) ? `${text}s` : text)),
  })({
    helpValue: 'DURATION',
    summary: 'Time limit of each attempt at a request; 0 for none.',
    default: 60_000,
    defaultHelp: () => Promise.resolve('1m'),
    helpGroup,
  }),
  retries: Flags.integer({
    summary: 'How often to try a request again after 429, 5xx, a time-out or a broken connection.',
    env: 'KUBECTL_COZY_RETRIES',
    default: 4,
    min: 0,
    helpValue: 'N',
    helpGroup,
  }),
  concurrency: Flags.integer({ summary: 'Most requests in flight.', default: 16, min: 1, helpValue: 'N', helpGroup }),
  verbose: Flags.boolean({ char: 'v', summary: 'Print one line for each request on stderr.', helpGroup }),
};

/** For a command that waits, or that needs more than a snapshot has. */
export const liveOnly = {
  snapshot: Flags.string({
    hidden: true,
    parse: () => Promise.reject(new Error('this command needs the live cluster')),
  }),
};

export const writeFlags = {
  'dry-run': Flags.boolean({
    summary:
      'Show the plan and write nothing. Exit 3 if the real run would be refused. --dry-run=server also has the API server try each change.',
  }),
  // What `--dry-run=server` becomes: oclif has no flag whose value is optional.
  'try-on-server': Flags.boolean({ hidden: true, dependsOn: ['dry-run'] }),
  yes: Flags.boolean({ char: 'y', summary: 'Do not ask. Needed when there is no terminal.' }),
  'backup-dir': backupDirFlag,
};

export const planFlags = {
  'save-plan': Flags.string({
    summary: 'Save the plan for review, and write nothing else, as --dry-run does.',
    helpValue: 'FILE',
    exclusive: ['from-plan'],
  }),
  'from-plan': Flags.string({
    summary: 'Take options and consent from a saved plan, and refuse any change that it does not have.',
    helpValue: 'FILE',
  }),
};

export type GlobalFlags = Interfaces.InferredFlags<typeof globalFlags>;
