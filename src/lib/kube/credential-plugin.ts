// Runs a kubeconfig's `exec` credential plugin. client-node's runner hides the plugin's prompts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { Failure, messageOf } from '../base/errors.ts';
import { listAt, parseJson, recordAt, stringAt, stringsAt, valueAt } from '../base/json.ts';
import type { Target } from './target.ts';

type Plugin = NonNullable<Target['execPlugin']>;

export interface IssuedCredential {
  token?: string;
  cert?: string;
  key?: string;
  expiresAt?: number;
}

function environmentFor({ fields, clusterInfo }: Plugin, server: string, ca: Buffer | undefined, interactive: boolean) {
  const extension = listAt(clusterInfo, 'extensions').find(
    (entry) => stringAt(entry, 'name') === 'client.authentication.k8s.io/exec',
  );
  const cluster = {
    server,
    'tls-server-name': clusterInfo['tls-server-name'],
    'insecure-skip-tls-verify': clusterInfo['insecure-skip-tls-verify'],
    'proxy-url': clusterInfo['proxy-url'],
    'certificate-authority-data': ca?.toString('base64'),
    config: valueAt(extension, 'extension'),
  };
  const spec = { interactive, cluster: fields.provideClusterInfo === true ? cluster : undefined };
  const own = listAt(fields, 'env').map((entry) => [stringAt(entry, 'name') ?? '', stringAt(entry, 'value')] as const);
  return {
    ...process.env,
    ...Object.fromEntries(own),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: fields.apiVersion, kind: 'ExecCredential', spec }),
  };
}

export async function runCredentialPlugin(
  plugin: Plugin,
  server: string,
  ca: Buffer | undefined,
): Promise<IssuedCredential> {
  const command = stringAt(plugin.fields, 'command') ?? '';
  const failure = (cause: string) =>
    new Failure(`the credential plugin "${command}" ${cause}`, {
      next: stringAt(plugin.fields, 'installHint') ?? 'Check that kubectl can log in with this context.',
    });
  const mode = stringAt(plugin.fields, 'interactiveMode');
  const interactive = mode !== 'Never' && Boolean(process.stdin.isTTY as boolean | undefined);
  if (mode === 'Always' && !interactive) throw failure('needs a terminal');

  let output: string;
  let ending: unknown[];
  try {
    const child = spawn(
      path.basename(command) === command ? command : path.resolve(plugin.folder, command),
      stringsAt(plugin.fields, 'args'),
      {
        env: environmentFor(plugin, server, ca, interactive),
        stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
      },
    );
    [output, ending] = await Promise.all([text(child.stdout), once(child, 'close')]);
  } catch (error) {
    throw failure(`could not be started: ${messageOf(error)}`);
  }
  if (ending[0] !== 0) throw failure(`ended with ${String(ending[0] ?? ending[1])}`);

  const status = recordAt(parseJson(output), 'status');
  const expiry = Date.parse(stringAt(status, 'expirationTimestamp') ?? '');
  const credential = {
    token: stringAt(status, 'token') || undefined,
    cert: stringAt(status, 'clientCertificateData') || undefined,
    key: stringAt(status, 'clientKeyData') || undefined,
    expiresAt: Number.isNaN(expiry) ? undefined : expiry,
  };
  if (!credential.token && !(credential.cert && credential.key)) throw failure('printed no token or certificate');
  return credential;
}
