// Which proxy a server is reached through, by Go's rules, which kubectl follows. Node's libraries for this also obey
// ALL_PROXY and npm's settings, and know no address ranges.
import { BlockList, isIP } from 'node:net';

const LOOPBACK = /^(localhost|127(\.\d+){3}|::1)$/;

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const [family, widest] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (isIP(host) !== isIP(network) || (bits ?? 0) > widest) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? widest, family);
  return range.check(host, family);
}

/** An entry of NO_PROXY is `*`, a range, or an address or domain with or without a port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) return isInRange(host, network, Number(bits));
  const [, bracketed, bare, onlyPort = port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
  const name = bracketed ?? bare ?? entry;
  if (!name || onlyPort !== port) return false;
  if (isIP(name)) return isInRange(host, name);
  // `.example.org` and `*.example.org` cover only its subdomains.
  return /^\*?\./.test(name) ? host.endsWith(name.replace(/^\*/, '')) : host === name || host.endsWith(`.${name}`);
}

/** The kubeconfig's `proxy-url`, else the environment's proxy, which never applies to loopback. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env = process.env): string | undefined {
  if (proxyUrl) return proxyUrl;
  const variable = (name: string) => env[name] || env[name.toLowerCase()] || '';
  const secure = server.protocol === 'https:';
  const proxy = variable(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const host = hostOf(server);
  if (!proxy || LOOPBACK.test(host)) return undefined;
  const port = server.port || (secure ? '443' : '80');
  const exemptions = variable('NO_PROXY').toLowerCase().split(',');
  if (exemptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
