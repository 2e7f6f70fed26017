// An OCI registry on loopback, as far as helm, Flux and the plugin pull from one. Like ghcr.io, it wants a token even
// from anonymous clients.
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import https from 'node:https';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

export const sha256 = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;

export class Registry {
  /** Every request is answered with 503. */
  down = false;
  /** Digests that it claims not to have. */
  lacking = new Set();
  #contents = new Map();
  #token = randomUUID();
  #server;

  static async start(tls) {
    const registry = new Registry();
    registry.#server = https.createServer(tls, (request, response) => {
      const { status = 200, type = 'application/json', body, headers } = registry.#answer(request);
      const bytes = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
      response.writeHead(status, { 'content-type': type, 'content-length': bytes.length, ...headers }).end(bytes);
    });
    await once(registry.#server.listen(0, '127.0.0.1').unref(), 'listening');
    registry.host = `127.0.0.1:${registry.#server.address().port}`;
    return registry;
  }

  /** Stores an artifact of one layer, and returns its digest. */
  push(repository, tag, { configType, config = {}, layerType, layer }) {
    const store = (mediaType, body) => {
      this.#contents.set(`${repository}/${sha256(body)}`, { type: mediaType, body });
      return { mediaType, size: body.length, digest: sha256(body) };
    };
    const json = (value) => Buffer.from(JSON.stringify(value));
    const parts = { config: store(configType, json(config)), layers: [store(layerType, layer)] };
    const { digest } = store(MANIFEST, json({ schemaVersion: 2, mediaType: MANIFEST, ...parts }));
    this.#contents.set(`${repository}/${tag}`, this.#contents.get(`${repository}/${digest}`));
    return digest;
  }

  /** The registry's own error code for a pull, if it would fail. */
  refusalOf(repository, reference) {
    if (this.down) return 'UNAVAILABLE';
    const content = this.#contents.get(`${repository}/${reference}`);
    return content && !this.lacking.has(sha256(content.body)) ? undefined : 'MANIFEST_UNKNOWN';
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  #answer({ url, headers }) {
    const error = (status, code, more) => ({ status, body: { errors: [{ code, message: 'refused' }] }, ...more });
    const { pathname } = new URL(url, `https://${this.host}`);
    if (this.down) return error(503, 'UNAVAILABLE');
    if (pathname === '/token') return { body: { token: this.#token } };
    if (headers.authorization !== `Bearer ${this.#token}`) {
      const challenge = `Bearer realm="https://${this.host}/token",service="tests"`;
      return error(401, 'UNAUTHORIZED', { headers: { 'www-authenticate': challenge } });
    }
    if (pathname === '/v2/') return { body: {} };
    const [, repository, reference] = /^\/v2\/(.+)\/(?:manifests|blobs)\/(.+)$/.exec(pathname) ?? [];
    const refusal = this.refusalOf(repository, reference);
    if (refusal) return error(404, refusal);
    const content = this.#contents.get(`${repository}/${reference}`);
    return { ...content, headers: { 'docker-content-digest': sha256(content.body) } };
  }
}
