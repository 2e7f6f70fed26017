// The plugin's cluster and identity as one kubeconfig, for a program that lacks some of kubectl's flags.
import path from 'node:path';
import { type JsonObject, stringAt } from '../base/json.ts';
import { resolveTarget, type TargetFlags } from './target.ts';

const OVERRIDES = [
  ...['cluster', 'user', 'server', 'token', 'certificateAuthority', 'insecureSkipTlsVerify', 'tlsServerName'],
  ...['clientCertificate', 'clientKey', 'username', 'password', 'as', 'asUid', 'asUserExtra', 'asGroups'],
] as const satisfies readonly (keyof TargetFlags)[];

/** Undefined if the user's own files and a context say it all. It holds credentials. */
export async function kubeconfigFor(flags: TargetFlags): Promise<JsonObject | undefined> {
  if (OVERRIDES.every((flag) => flags[flag] === undefined)) return undefined;
  const { cluster, user, userEntry, tokenFile, execPlugin } = await resolveTarget(flags);
  const command = stringAt(execPlugin?.fields, 'command') ?? '';
  // A relative path starts at the file that has it, and this one lies elsewhere.
  const exec = execPlugin && {
    ...execPlugin.fields,
    command: path.basename(command) === command ? command : path.resolve(execPlugin.folder, command),
  };
  const server = {
    server: cluster.server,
    'certificate-authority': cluster.caFile && path.resolve(cluster.caFile),
    'certificate-authority-data': cluster.caData,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'tls-server-name': cluster.tlsServerName,
    'proxy-url': cluster.proxyUrl,
  };
  const identity = { ...userEntry, 'client-certificate': user.certFile, 'client-key': user.keyFile, tokenFile, exec };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'only',
    clusters: [{ name: 'only', cluster: server }],
    users: [{ name: 'only', user: identity }],
    contexts: [{ name: 'only', context: { cluster: 'only', user: 'only' } }],
  };
}
