import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { readFile } from 'node:fs/promises';
import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import { messageOf, UsageError } from '../base/errors.ts';
import { stringAt } from '../base/json.ts';
import { createAgent, proxyFor, type TlsOptions } from './agent.ts';
import type { IssuedCredential } from './credential-plugin.ts';
import type { Target } from './target.ts';

// Projected service-account tokens are rotated on disk.
const TOKEN_FILE_LIFETIME_MS = 60_000;

/** All that a request needs to reach the server as the right user. */
export interface Credentials {
  agent: Agent;
  tls: TlsOptions;
  headers: Record<string, string | string[]>;
  expiresAt: number;
}

/** One set of credentials for all requests in flight, made again only after expiry or a 401. */
export class Access {
  readonly server: URL;
  #current: Promise<Credentials> | undefined;
  #settled: Credentials | undefined;

  constructor(private readonly target: Target) {
    this.server = new URL(target.cluster.server);
  }

  credentials(): Promise<Credentials> {
    if (this.#settled && this.#settled.expiresAt <= Date.now()) this.discard(this.#settled);
    return (this.#current ??= this.#issue().then((issued) => (this.#settled = issued)));
  }

  /** After a 401. Says whether asking again can give other credentials. */
  discard(rejected: Credentials): boolean {
    if (this.#settled === rejected) this.#current = this.#settled = undefined;
    return Boolean(this.target.execPlugin ?? this.target.tokenFile ?? this.target.user.authProvider);
  }

  async #issue(): Promise<Credentials> {
    const { cluster, impersonation } = this.target;
    const fixed = await this.#fromKubeconfig();
    const issued = await this.#fromOutside(fixed);
    const tls = {
      ca: fixed.ca,
      cert: issued.cert ?? fixed.cert,
      key: issued.key ?? fixed.key,
      rejectUnauthorized: !cluster.skipTLSVerify,
      ...(cluster.tlsServerName && { servername: cluster.tlsServerName }),
    };
    const authorization =
      (issued.token && `Bearer ${issued.token}`) ??
      stringAt(fixed.headers, 'Authorization') ??
      (fixed.auth && `Basic ${Buffer.from(fixed.auth).toString('base64')}`);
    // As in kubectl, credentials never travel in the clear.
    const secure = this.server.protocol === 'https:';
    return {
      agent: await createAgent(this.server, proxyFor(this.server, cluster.proxyUrl), tls),
      tls,
      headers: { ...impersonation, ...(authorization && secure && { authorization }) },
      expiresAt: issued.expiresAt ?? Infinity,
    };
  }

  async #fromKubeconfig(): Promise<RequestOptions> {
    const { cluster, user } = this.target;
    const config = new KubeConfig();
    // The agent that it would make for the real server and proxy is not used.
    config.loadFromClusterAndUser({ ...cluster, server: 'https://unused', proxyUrl: undefined }, user);
    const options: RequestOptions = {};
    try {
      await config.applyToHTTPSOptions(options);
      if (options.cert ?? options.key) createSecureContext({ cert: options.cert, key: options.key });
    } catch (error) {
      throw new UsageError(`the kubeconfig's certificates or credentials cannot be used: ${messageOf(error)}`);
    }
    return options;
  }

  async #fromOutside({ ca }: RequestOptions): Promise<IssuedCredential> {
    const { execPlugin, tokenFile, cluster, user } = this.target;
    if (tokenFile) {
      const token = await readFile(tokenFile, 'utf8').catch((error: unknown) => {
        throw new UsageError(`the kubeconfig's tokenFile cannot be read: ${messageOf(error)}`);
      });
      return { token: token.trim(), expiresAt: Date.now() + TOKEN_FILE_LIFETIME_MS };
    }
    if (!execPlugin || user.token) return {};
    const { runCredentialPlugin } = await import('./credential-plugin.ts');
    return runCredentialPlugin(execPlugin, cluster.server, Buffer.isBuffer(ca) ? ca : undefined);
  }
}
