import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { UsageError } from '../base/errors.ts';

/** The library checks the certificate of a server that is named by its address against "localhost". */
class SocksAgent extends SocksProxyAgent {
  override connect(...[request, options]: Parameters<SocksProxyAgent['connect']>) {
    if (!options.secureEndpoint) return super.connect(request, options);
    const name = options.servername || (options.host ?? '');
    const check = (_: string, certificate: PeerCertificate) => checkServerIdentity(name, certificate);
    return super.connect(request, { ...options, checkServerIdentity: check });
  }
}

export function createProxyAgent(secure: boolean, proxy: string, options: AgentOptions): Agent {
  // The URL is not quoted: it may hold a password.
  if (!URL.canParse(proxy) || !/^(https?|socks5h?):\/\//.test(proxy)) {
    throw new UsageError('the proxy is not an http://, https:// or socks5:// URL', {
      next: "Correct the kubeconfig's proxy-url, or HTTPS_PROXY.",
    });
  }
  // kubectl lets the proxy resolve the server's name.
  if (proxy.startsWith('socks')) return new SocksAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}
