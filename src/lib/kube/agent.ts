import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import path from 'node:path';
import { checkServerIdentity, type ConnectionOptions, createSecureContext, rootCertificates } from 'node:tls';
import { once, unique } from '../base/collections.ts';
import { setting } from '../base/environment.ts';
import { messageOf, UsageError } from '../base/errors.ts';
import { hostOf } from './proxy-choice.ts';

// The certificate authorities of this machine, found where kubectl finds them. Node trusts only a list of its own.
// From Go's crypto/x509. The first bundle that can be read counts, and every folder.
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Most of these places are missing on any one machine. What cannot be read only makes fewer servers trusted. */
function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const certificatesIn = (file: string) => ifReadable(() => readFileSync(file, 'latin1').match(CERTIFICATE) ?? []);
const filesIn = (folder: string) => ifReadable(() => readdirSync(folder).map((name) => path.join(folder, name)));

const systemAuthorities = once((): string[] => {
  const [bundle, folders, extra] = ['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'].map(setting);
  const found = [
    ...((bundle ? [bundle] : BUNDLES).map(certificatesIn).find(({ length }) => length) ?? []),
    ...(folders?.split(path.delimiter) ?? FOLDERS).flatMap(filesIn).flatMap(certificatesIn),
  ];
  // Windows and slim images have no such files.
  const system = found.length || bundle || folders ? found : rootCertificates;
  return unique([...system, ...(extra ? certificatesIn(extra) : [])]);
});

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
export interface ProxyRoute {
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
export async function routeTo(server: URL, proxy: string | undefined, settings: TlsSettings): Promise<ProxyRoute> {
  const tls = tlsOptionsFor(server, settings);
  if (!proxy) return { tls, agent: new (server.protocol === 'https:' ? https : http).Agent({ keepAlive: true }) };
  const url = proxyUrlOf(proxy);
  const { createProxyAgent } = await import('./proxy-agent.ts');
  return { tls, agent: createProxyAgent(url, proxyTlsOptions(url, settings)) };
}
