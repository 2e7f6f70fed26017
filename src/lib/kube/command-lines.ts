// Command lines that the operator is offered for pasting. The plugin never runs them.

/** Flags as kubectl names them, without dashes. */
type Connection = readonly (readonly [flag: string, value: string])[];

const HELM_FLAGS: Record<string, string> = {
  context: 'kube-context',
  kubeconfig: 'kubeconfig',
  server: 'kube-apiserver',
  'certificate-authority': 'kube-ca-file',
  as: 'kube-as-user',
  'as-group': 'kube-as-group',
};

// A process talks to one cluster, and nearly every error has a command to offer.
let connection: Connection = [];

/** From now on every line names this cluster: by the time it is pasted, the current context may be another. */
export function aimCommandLines(flags: Connection): void {
  connection = flags;
}

function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

/** The flags go before a `--`, after which they would be the pod's. */
function commandLine(program: string, args: string, flags: Connection): string {
  const words = args.split(' ');
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const typed = flags.flatMap(([flag, value]) => [`--${flag}`, value]);
  return [program, ...words.toSpliced(end, 0, ...typed)].map(quote).join(' ');
}

/** `kubectl` with these arguments, safe for a shell. */
export function kubectlLine(args: string): string {
  return commandLine('kubectl', args, connection);
}

/** As `kubectlLine`, marked off for use inside a sentence. */
export function kubectl(args: string): string {
  return `\`${kubectlLine(args)}\``;
}

/** helm has no `--cluster` or `--user`. They are passed on all the same, so that it refuses and cannot go elsewhere. */
export function helm(args: string): string {
  const flags = connection.map(([flag, value]) => [HELM_FLAGS[flag] ?? flag, value] as const);
  return `\`${commandLine('helm', args, flags)}\``;
}
