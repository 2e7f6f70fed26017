import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import type { Agent } from 'node:http';
import type { AgentOptions } from 'node:https';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { UsageError } from '../base/errors.ts';

export function createProxyAgent(secure: boolean, proxy: string, options: AgentOptions): Agent {
  if (!URL.canParse(proxy)) throw new UsageError('the proxy setting is not a URL');
  // kubectl lets the proxy resolve the server's name.
  if (proxy.startsWith('socks')) return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}
