import http from 'node:http';
import https from 'node:https';
import { BlockList, isIP } from 'node:net';
import { getProxyForUrl } from 'proxy-from-env';

export type TlsOptions = Pick<https.AgentOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername'>;

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Go's NO_PROXY, which kubectl follows, also takes address ranges, and a bare domain covers its subdomains. */
function isExempt(hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  const family = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  return (process.env.NO_PROXY || process.env.no_proxy || '').split(/[,\s]+/).some((entry) => {
    const [network = '', bits] = entry.split('/');
    if (!bits || !isIP(network)) return entry !== '' && host.endsWith(`.${entry.toLowerCase()}`);
    const ranges = new BlockList();
    ranges.addSubnet(network, Number(bits), family(network));
    return isIP(host) !== 0 && ranges.check(host, family(host));
  });
}

/** The kubeconfig's `proxy-url`, else the environment's proxy, which like kubectl's never applies to loopback. */
export function proxyFor(server: URL, proxyUrl: string | undefined): string | undefined {
  if (proxyUrl) return proxyUrl;
  const fromEnvironment = LOOPBACK.test(server.hostname) ? '' : getProxyForUrl(server.href);
  return fromEnvironment && !isExempt(server.hostname) ? fromEnvironment : undefined;
}

/** One keep-alive agent: a new TLS connection for each request takes several times as long. */
export async function createAgent(server: URL, proxy: string | undefined, tls: TlsOptions): Promise<http.Agent> {
  const secure = server.protocol === 'https:';
  const options = { keepAlive: true, ...tls };
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  const { createProxyAgent } = await import('./proxy-agent.ts');
  return createProxyAgent(secure, proxy, options);
}
