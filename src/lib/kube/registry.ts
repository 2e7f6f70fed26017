// Pulls an artifact from an OCI registry, as an anonymous client: with the machine's trust and proxy, and no credentials.
import { createHash } from 'node:crypto';
import { Failure, messageOf } from '../base/errors.ts';
import { listAt, parseJson, stringAt } from '../base/json.ts';
import { routeTo } from './agent.ts';
import { exchangeBytes } from './exchange.ts';
import { proxyFor } from './proxy-choice.ts';

const TIMEOUT_MS = 60_000;
const MOST_REDIRECTS = 5;
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

async function get(
  url: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
  redirects = 0,
): ReturnType<typeof exchangeBytes> {
  if (url.protocol !== 'https:') throw new Failure(`${url.origin} is not reached over HTTPS`);
  const { agent, tls } = await routeTo(url, proxyFor(url, undefined), {});
  const options = { ...tls, agent, path: url.pathname + url.search, headers };
  const reply = await exchangeBytes({ server: url, options, payload: undefined, timeoutMs: TIMEOUT_MS, signal })
    .catch((error: unknown) => {
      signal.throwIfAborted();
      throw new Failure(`cannot reach ${url.host}: ${messageOf(error)}`);
    })
    .finally(() => agent.destroy());
  const { location = '' } = reply.headers;
  if (!location || !URL.canParse(location, url.href) || redirects >= MOST_REDIRECTS) return reply;
  // Blobs are served from other hosts, which must not get the token.
  const next = new URL(location, url);
  return get(next, next.origin === url.origin ? headers : {}, signal, redirects + 1);
}

/** Public registries want a token even from an anonymous client, and say where to ask for it. */
async function tokenFor(challenge: string, repository: string, signal: AbortSignal): Promise<string | undefined> {
  const setting = (name: string) => new RegExp(`^Bearer .*\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  if (!URL.canParse(setting('realm'))) return undefined;
  const url = new URL(setting('realm'));
  url.searchParams.set('service', setting('service'));
  url.searchParams.set('scope', `repository:${repository}:pull`);
  const issued = parseJson((await get(url, {}, signal)).bytes.toString());
  return stringAt(issued, 'token') ?? stringAt(issued, 'access_token');
}

/** The first layer of the artifact at `oci://host/repository` with that digest or tag. */
export async function pullLayer(address: string, reference: string, signal: AbortSignal): Promise<Buffer> {
  const [, host = '', repository = ''] = /^oci:\/\/([^/@]+)\/(.+)$/.exec(address) ?? [];
  if (!URL.canParse(`https://${host}/`)) throw new Failure('the source is not in an OCI registry');
  const headers: Record<string, string> = { accept: MANIFEST };
  const pull = async (section: string, name: string) => {
    const url = new URL(`https://${host}/v2/${repository}/${section}/${name}`);
    let reply = await get(url, headers, signal);
    const token = reply.status === 401 && (await tokenFor(reply.headers['www-authenticate'] ?? '', repository, signal));
    if (token) reply = await get(url, Object.assign(headers, { authorization: `Bearer ${token}` }), signal);
    if (reply.status !== 200)
      throw new Failure(`${host} answers ${reply.status} ${reply.statusText} for ${repository} ${name}`);
    const digest = `sha256:${createHash('sha256').update(reply.bytes).digest('hex')}`;
    if (name.includes(':') && name !== digest) throw new Failure(`${host} sends other content for ${name}`);
    return reply.bytes;
  };
  const layer = stringAt(listAt(parseJson((await pull('manifests', reference)).toString()), 'layers')[0], 'digest');
  if (!layer?.startsWith('sha256:')) throw new Failure(`${repository} ${reference} has no layer`);
  return pull('blobs', layer);
}
