import { X509Certificate } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, type ConnectionOptions, createSecureContext } from 'node:tls';
import { messageOf, UsageError } from '../base/errors.ts';
import { hostOf } from './proxy-choice.ts';
import { systemAuthorities } from './trust.ts';

/** Whom to trust, and as whom to appear. */
export interface TlsSettings extends Pick<ConnectionOptions, 'ca' | 'cert' | 'key'> {
  skipVerify?: boolean;
  /** What the certificate must name, in place of the host. */
  serverName?: string;
}

export type TlsOptions = Pick<
  ConnectionOptions,
  'secureContext' | 'rejectUnauthorized' | 'servername' | 'checkServerIdentity'
>;

/** Each request takes both: a proxy's agent sets up TLS from the request's own options. */
export interface Route {
  agent: http.Agent;
  tls: TlsOptions;
}

export function unusableCredentials(error: unknown): UsageError {
  return new UsageError(`the kubeconfig's certificates or credentials cannot be used: ${messageOf(error)}`);
}

function secureContextOf({ ca, cert, key, skipVerify }: TlsSettings) {
  // Node passes over what it cannot parse, and would then blame the server's certificate.
  if (ca && !String(ca).includes('CERTIFICATE-----')) {
    throw new UsageError('the certificate authority holds no PEM certificate', {
      next: "Correct the kubeconfig's certificate-authority(-data), or --certificate-authority.",
    });
  }
  try {
    const trusted = ca ?? (skipVerify ? [] : systemAuthorities());
    // As in kubectl, an intermediate CA is trusted without its root.
    return createSecureContext({ ca: trusted, cert, key, allowPartialTrustChain: true });
  } catch (error) {
    throw unusableCredentials(error);
  }
}

/** The name is checked here: behind a proxy, Node would check a server that has only an address against "localhost". */
function tlsOptionsFor(url: URL, settings: TlsSettings): TlsOptions {
  if (url.protocol !== 'https:') return {};
  const name = settings.serverName ?? hostOf(url);
  return {
    secureContext: secureContextOf(settings),
    rejectUnauthorized: !settings.skipVerify,
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_, certificate) =>
      isIP(name) && 'raw' in certificate && new X509Certificate(certificate.raw).checkIP(name)
        ? undefined
        : checkServerIdentity(name, certificate),
  };
}

/** kubectl meets an https proxy with the cluster's own settings. One that the machine trusts is taken as well. */
function proxyTlsOptions(proxy: URL, settings: TlsSettings): TlsOptions {
  if (proxy.protocol !== 'https:') return {};
  const both = { ...settings, ca: [settings.ca ?? [], systemAuthorities()].flat() };
  const own = tlsOptionsFor(proxy, { ...both, serverName: undefined });
  if (!settings.serverName) return own;
  const cluster = tlsOptionsFor(proxy, both);
  return {
    ...own,
    checkServerIdentity: (...peer) => cluster.checkServerIdentity?.(...peer) && own.checkServerIdentity?.(...peer),
  };
}

function proxyUrlOf(proxy: string): URL {
  if (URL.canParse(proxy) && /^(https?|socks5h?):\/\//.test(proxy)) return new URL(proxy);
  // The URL is not quoted: it may hold a password.
  throw new UsageError('the proxy is not an http://, https:// or socks5:// URL', {
    next: "Correct the kubeconfig's proxy-url, or HTTPS_PROXY.",
  });
}

/** With one keep-alive agent: a new TLS connection for each request takes several times as long. */
export async function routeTo(server: URL, proxy: string | undefined, settings: TlsSettings): Promise<Route> {
  const tls = tlsOptionsFor(server, settings);
  if (!proxy) return { tls, agent: new (server.protocol === 'https:' ? https : http).Agent({ keepAlive: true }) };
  const url = proxyUrlOf(proxy);
  const { createProxyAgent } = await import('./proxy-agent.ts');
  return { tls, agent: createProxyAgent(url, proxyTlsOptions(url, settings)) };
}
