// A kubeconfig's `oidc` auth-provider, as kubectl runs it. client-node's own cannot refresh a token.
import { readFile } from 'node:fs/promises';
import { Failure, messageOf } from '../base/errors.ts';
import { type JsonObject, numberAt, parseJson, recordAt, stringAt } from '../base/json.ts';
import { routeTo } from './agent.ts';
import type { IssuedCredential } from './credential-plugin.ts';
import { exchange } from './exchange.ts';
import { rereadUser, updateUser } from './kubeconfig.ts';
import { proxyFor } from './proxy-choice.ts';
import type { Target } from './target.ts';

// So that a token does not expire on its way.
const MARGIN_MS = 10_000;
const ISSUER_TIMEOUT_MS = 30_000;
const CONFIG = ['auth-provider', 'config'];

function expiryOf(token = ''): number {
  const claims = parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  return (numberAt(claims, 'exp') ?? 0) * 1000 - MARGIN_MS;
}

export class OidcLogin {
  #config: JsonObject;
  #isSaved = true;

  constructor(
    private readonly user: NonNullable<Target['oidc']>,
    private readonly warn: (message: string) => void,
  ) {
    this.#config = recordAt(user.fields, ...CONFIG) ?? {};
  }

  async credential(): Promise<IssuedCredential> {
    // During a long run, kubectl in another window may have used up the refresh token that was read at the start.
    if (this.#hasExpired() && this.#isSaved) {
      this.#config = recordAt(await rereadUser(this.user.file, this.user.name), ...CONFIG) ?? this.#config;
    }
    if (this.#hasExpired()) await this.#refresh();
    const token = this.#setting('id-token');
    // A token that is born expired, by this machine's clock, is kept until the server refuses it.
    return { token, expiresAt: this.#hasExpired() ? undefined : expiryOf(token) };
  }

  #setting(name: string): string | undefined {
    return stringAt(this.#config, name) || undefined;
  }

  #hasExpired(): boolean {
    return expiryOf(this.#setting('id-token')) <= Date.now();
  }

  async #refresh(): Promise<void> {
    const tokens = await this.#askIssuer().catch((error: unknown) => {
      throw new Failure(`the oidc token has expired, and cannot be refreshed: ${messageOf(error)}`, {
        next: 'Log in again, and check that kubectl works with this context.',
      });
    });
    this.#config = { ...this.#config, ...tokens };
    // Most issuers take a refresh token only once, so kubectl needs the new one.
    try {
      await updateUser(this.user.file, this.user.name, CONFIG, tokens);
      this.#isSaved = true;
    } catch (error) {
      this.#isSaved = false;
      this.warn(`the new oidc tokens cannot be saved, so you may have to log in again: ${messageOf(error)}`);
    }
  }

  async #askIssuer(): Promise<Record<string, string>> {
    const required = (name: string) => {
      const value = this.#setting(name);
      if (!value) throw new Error(`the kubeconfig has no ${name}`);
      return value;
    };
    const grant = { grant_type: 'refresh_token', refresh_token: required('refresh-token') };
    const client = { client_id: required('client-id'), client_secret: this.#setting('client-secret') ?? '' };
    const issuer = required('idp-issuer-url').replace(/\/$/, '');

    const discovery = await this.#send(`${issuer}/.well-known/openid-configuration`);
    const endpoint = stringAt(discovery.body, 'token_endpoint');
    if (!endpoint) throw new Error(`${issuer} names no token_endpoint (it answered ${discovery.status})`);

    // Issuers differ in where they take the client's secret. kubectl tries both places, in this order.
    const basic = Buffer.from(Object.values(client).map(encodeURIComponent).join(':')).toString('base64');
    let reply = await this.#send(endpoint, grant, { authorization: `Basic ${basic}` });
    if (reply.status !== 200) reply = await this.#send(endpoint, { ...grant, ...client });
    const token = stringAt(reply.body, 'id_token');
    // Only the error's code: its description may quote the refresh token.
    if (!token)
      throw new Error(`${issuer} answered ${reply.status} ${stringAt(reply.body, 'error') ?? 'with no id_token'}`);
    return { 'id-token': token, 'refresh-token': stringAt(reply.body, 'refresh_token') || grant.refresh_token };
  }

  async #send(address: string, form?: Record<string, string>, headers: Record<string, string> = {}) {
    const server = new URL(address);
    const [data, file] = [this.#setting('idp-certificate-authority-data'), this.#setting('idp-certificate-authority')];
    const ca = data ? Buffer.from(data, 'base64') : file && (await readFile(file));
    const { agent, tls } = await routeTo(server, proxyFor(server, undefined), { ca });
    const payload =
      form && Buffer.from(new URLSearchParams(Object.entries(form).filter(([, value]) => value)).toString());
    const options = {
      ...tls,
      agent,
      method: form ? 'POST' : 'GET',
      path: server.pathname + server.search,
      headers: {
        ...headers,
        accept: 'application/json',
        ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
      },
    };
    const signal = new AbortController().signal;
    const { status, body } = await exchange({ server, options, payload, timeoutMs: ISSUER_TIMEOUT_MS, signal }).finally(
      () => agent.destroy(),
    );
    return { status, body: parseJson(body) };
  }
}
