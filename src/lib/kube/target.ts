// Decides which server to reach and as whom, from the flags and the merged kubeconfig.
import type { Cluster, User } from '@kubernetes/client-node';
import { existsSync } from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { groupBy } from '../base/collections.ts';
import { isAffirmative, setting } from '../base/environment.ts';
import { UsageError } from '../base/errors.ts';
import { type JsonObject, recordAt, stringAt, stringsAt, valueAt } from '../base/json.ts';
import { someOf } from '../base/words.ts';
import { type Entry, type Kubeconfig, loadKubeconfig } from './kubeconfig.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const STATIC_CREDENTIALS = ['token', 'tokenFile', 'username', 'client-certificate', 'client-certificate-data'];
const NO_ENTRY: Entry = { fields: {}, folder: '.' };

export interface TargetFlags {
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  user?: string;
  server?: string;
  token?: string;
  certificateAuthority?: string;
  insecureSkipTlsVerify?: boolean;
  tlsServerName?: string;
  clientCertificate?: string;
  clientKey?: string;
  username?: string;
  password?: string;
  disableCompression?: boolean;
  as?: string;
  asUid?: string;
  /** Each is `key=value`. */
  asUserExtra?: readonly string[];
  asGroups?: readonly string[];
}

export interface Target {
  /** Undefined when flags alone, or a pod's service account, name the cluster. */
  context: string | undefined;
  cluster: Cluster;
  /** What client-node can apply by itself. */
  user: User;
  /** Its entry as the kubeconfig has it, with the flags laid over. */
  userEntry: JsonObject;
  tokenFile: string | undefined;
  execPlugin: (Entry & { clusterInfo: JsonObject }) | undefined;
  oidc: { name: string; file: string; fields: JsonObject } | undefined;
  impersonation: Record<string, string | string[]>;
  compress: boolean;
}

function textOf({ fields }: Entry, key: string): string | undefined {
  return stringAt(fields, key) || undefined;
}

function fileOf(entry: Entry, key: string): string | undefined {
  const file = textOf(entry, key);
  return file && path.resolve(entry.folder, file);
}

function named(config: Kubeconfig, section: 'cluster' | 'user' | 'context', name: string | undefined): Entry {
  const entry = name ? config[section].get(name) : NO_ENTRY;
  if (entry) return entry;
  const known = someOf([...config[section].keys()], 10);
  throw new UsageError(`the kubeconfig has no ${section} "${name ?? ''}"`, {
    details: [`files read: ${config.files.join(', ') || 'none'}`],
    next: known ? `Choose one with --${section}: ${known}.` : 'Pass --kubeconfig, or set KUBECONFIG.',
  });
}

function podServiceAccount(): { cluster: Entry; user: Entry } {
  const host = setting('KUBERNETES_SERVICE_HOST');
  const port = setting('KUBERNETES_SERVICE_PORT');
  if (!host || !port || !existsSync(`${SERVICE_ACCOUNT}/token`)) {
    throw new UsageError('no cluster is configured: no kubeconfig names a server, and this is not a pod', {
      next: 'Pass --kubeconfig or set KUBECONFIG, and choose a context with --context.',
    });
  }
  const server = `https://${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    cluster: { fields: { server, 'certificate-authority': 'ca.crt' }, folder: SERVICE_ACCOUNT },
    user: { fields: { tokenFile: 'token' }, folder: SERVICE_ACCOUNT },
  };
}

function serverUrl(server: string, scheme: string): string {
  const url = server.includes('://') ? server : `${scheme}://${server}`;
  if (!URL.canParse(url) || !/^https?:/i.test(url))
    throw new UsageError(`the server "${server}" is not an HTTP(S) URL`);
  return url.replace(/\/+$/, '');
}

function clusterOf(entry: Entry, user: Entry, flags: TargetFlags): Cluster {
  if (flags.certificateAuthority && flags.insecureSkipTlsVerify) {
    throw new UsageError('--certificate-authority and --insecure-skip-tls-verify exclude each other');
  }
  // As in kubectl, either flag replaces all that the file says about trust.
  const trust = flags.certificateAuthority || flags.insecureSkipTlsVerify ? NO_ENTRY : entry;
  // `-s localhost:8001` by itself is how `kubectl proxy` is reached.
  const isBare =
    entry === NO_ENTRY &&
    !flags.certificateAuthority &&
    !flags.insecureSkipTlsVerify &&
    !Object.keys(user.fields).length;
  const cluster = {
    name: 'cluster',
    server: serverUrl(flags.server || (textOf(entry, 'server') ?? ''), isBare ? 'http' : 'https'),
    caFile:
      flags.certificateAuthority ||
      (textOf(trust, 'certificate-authority-data') ? undefined : fileOf(trust, 'certificate-authority')),
    caData: textOf(trust, 'certificate-authority-data'),
    skipTLSVerify: flags.insecureSkipTlsVerify ?? isAffirmative(valueAt(trust.fields, 'insecure-skip-tls-verify')),
    tlsServerName: flags.tlsServerName || (flags.server ? undefined : textOf(entry, 'tls-server-name')),
    proxyUrl: textOf(entry, 'proxy-url'),
  };
  if (cluster.skipTLSVerify && (cluster.caFile ?? cluster.caData)) {
    throw new UsageError("the kubeconfig's cluster has both a certificate authority and insecure-skip-tls-verify");
  }
  return cluster;
}

/** The user's entry, with what the flags say in place of what it says. */
function withFlags({ fields, ...origin }: Entry, flags: TargetFlags): Entry {
  const { token, clientCertificate: certificate, clientKey: key, username, password } = flags;
  const extra = groupBy(flags.asUserExtra ?? [], (pair) => pair.split('=')[0] ?? '');
  if (flags.asUserExtra?.some((pair) => !/^[^=]+=/.test(pair))) throw new UsageError('--as-user-extra takes KEY=VALUE');
  const given: JsonObject = {
    ...(token && { token, tokenFile: undefined }),
    ...(certificate && { 'client-certificate': path.resolve(certificate), 'client-certificate-data': undefined }),
    ...(key && { 'client-key': path.resolve(key), 'client-key-data': undefined }),
    ...(username && { username }),
    ...(password && { password }),
    ...(flags.as && { as: flags.as }),
    ...(flags.asUid && { 'as-uid': flags.asUid }),
    ...(flags.asGroups?.length && { 'as-groups': flags.asGroups }),
    ...(extra.size && {
      'as-user-extra': Object.fromEntries(
        Array.from(extra, ([name, pairs]) => [name, pairs.map((pair) => pair.slice(name.length + 1))]),
      ),
    }),
  };
  const user = { ...origin, fields: { ...fields, ...given } };
  if ((username || password) && hasToken(user))
    throw new UsageError('--username and --password cannot be used with a token');
  return user;
}

function hasToken(user: Entry): boolean {
  return Boolean(textOf(user, 'token') ?? textOf(user, 'tokenFile'));
}

function isOidc({ fields }: Entry): boolean {
  return stringAt(fields, 'auth-provider', 'name') === 'oidc';
}

function userOf(name: string, entry: Entry): User {
  const certData = textOf(entry, 'client-certificate-data');
  const keyData = textOf(entry, 'client-key-data');
  const user = {
    name,
    token: textOf(entry, 'token'),
    certData,
    certFile: certData ? undefined : fileOf(entry, 'client-certificate'),
    keyData,
    keyFile: keyData ? undefined : fileOf(entry, 'client-key'),
    username: textOf(entry, 'username'),
    password: textOf(entry, 'password'),
    authProvider: hasToken(entry) || isOidc(entry) ? undefined : recordAt(entry.fields, 'auth-provider'),
  };
  if ((certData ?? user.certFile) && !(keyData ?? user.keyFile)) {
    throw new UsageError("the client certificate has no key: pass --client-key, or set the kubeconfig's client-key");
  }
  return user;
}

/** Node sends a header as Latin-1, and the server reads it as UTF-8. */
function headerBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function impersonationOf(entry: Entry): Target['impersonation'] {
  const user = textOf(entry, 'as');
  const uid = textOf(entry, 'as-uid');
  const groups = stringsAt(entry.fields, 'as-groups');
  const extra = recordAt(entry.fields, 'as-user-extra') ?? {};
  if (!user && (groups.length || uid || Object.keys(extra).length))
    throw new UsageError('impersonating a group or UID needs a user: pass --as');
  if (!user) return {};
  return {
    'impersonate-user': headerBytes(user),
    ...(uid && { 'impersonate-uid': headerBytes(uid) }),
    ...(groups.length && { 'impersonate-group': groups.map(headerBytes) }),
    ...Object.fromEntries(
      Object.keys(extra).map((key) => [
        `impersonate-extra-${encodeURIComponent(key)}`,
        stringsAt(extra, key).map(headerBytes),
      ]),
    ),
  };
}

export async function resolveTarget(flags: TargetFlags): Promise<Target> {
  const config = await loadKubeconfig(flags.kubeconfig);
  const contextName = flags.context || config.currentContext || undefined;
  const context = named(config, 'context', contextName);
  const userName = flags.user || textOf(context, 'user');
  const clusterName = flags.cluster || textOf(context, 'cluster');
  // kubectl takes a context that names an undefined user for an anonymous one; only a flag must name a defined one.
  const configured = {
    cluster:
      flags.server && !flags.cluster
        ? (config.cluster.get(clusterName ?? '') ?? NO_ENTRY)
        : named(config, 'cluster', clusterName),
    user: flags.user ? named(config, 'user', userName) : (config.user.get(userName ?? '') ?? NO_ENTRY),
  };
  const inPod = !flags.server && !textOf(configured.cluster, 'server');
  // The pod's own cluster must not stand in for one that was asked for by name.
  if (inPod && (contextName ?? clusterName)) {
    const chosen = clusterName ? `cluster "${clusterName}"` : `context "${contextName ?? ''}"`;
    throw new UsageError(`the kubeconfig's ${chosen} names no server`, { next: 'Choose another with --context.' });
  }
  const { cluster, user: stored } = inPod ? podServiceAccount() : configured;
  const user = withFlags(stored, flags);
  // As in kubectl, a credential that is at hand goes before the plugin.
  const hasCredential = STATIC_CREDENTIALS.some((key) => textOf(user, key));
  const exec = hasCredential ? undefined : recordAt(user.fields, 'exec');
  return {
    context: inPod ? undefined : contextName,
    cluster: clusterOf(cluster, user, flags),
    user: userOf(userName ?? 'unknown', user),
    userEntry: user.fields,
    tokenFile: fileOf(user, 'tokenFile'),
    execPlugin: exec && { fields: exec, folder: user.folder, clusterInfo: cluster.fields },
    oidc:
      isOidc(user) && !hasToken(user)
        ? { name: userName ?? '', file: user.file ?? '', fields: user.fields }
        : undefined,
    impersonation: impersonationOf(user),
    compress: !flags.disableCompression && !isAffirmative(valueAt(cluster.fields, 'disable-compression')),
  };
}
