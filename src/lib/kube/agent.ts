import http from 'node:http';
import https from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { messageOf, UsageError } from '../base/errors.ts';

export type TlsOptions = Pick<https.AgentOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername'>;

export function unusableCredentials(error: unknown): UsageError {
  return new UsageError(`the kubeconfig's certificates or credentials cannot be used: ${messageOf(error)}`);
}

function secureContextOf(tls: TlsOptions): SecureContext {
  // Node passes over what it cannot parse, and would then blame the server's certificate.
  if (tls.ca && !String(tls.ca).includes('CERTIFICATE-----')) {
    throw new UsageError('the certificate authority holds no PEM certificate', {
      next: "Correct the kubeconfig's certificate-authority(-data), or --certificate-authority.",
    });
  }
  try {
    return createSecureContext(tls);
  } catch (error) {
    throw unusableCredentials(error);
  }
}

/** One keep-alive agent: a new TLS connection for each request takes several times as long. */
export async function createAgent(server: URL, proxy: string | undefined, tls: TlsOptions): Promise<http.Agent> {
  const secure = server.protocol === 'https:';
  const options = { keepAlive: true, ...tls, ...(secure && { secureContext: secureContextOf(tls) }) };
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  const { createProxyAgent } = await import('./proxy-agent.ts');
  return createProxyAgent(secure, proxy, options);
}
