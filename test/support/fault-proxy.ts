// Stands between the plugin and the real API server, to log its requests and to break them.
import { once } from 'node:events';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';

export class FaultProxy {
  /** Each request so far: `{line: 'METHOD /path', url, headers, body}`. The method of a server-side dry run is `TRY`. */
  requests = [];
  latencyMs = 0;
  /** If set, the server gets what this makes of each request's body. */
  rewrite;
  #rules = [];
  #server;
  #agent;

  constructor(plane) {
    this.plane = plane;
  }

  static async start(plane) {
    const proxy = new FaultProxy(plane);
    proxy.#agent = new https.Agent({ ca: plane.tls.cert, keepAlive: true });
    // Node.js would close a connection after five idle seconds, and so cut a request that no test asked it to.
    const options = { ...plane.tls, noDelay: true, keepAliveTimeout: 0 };
    proxy.#server = https.createServer(options, (request, response) => proxy.#serve(request, response));
    proxy.#server.on('upgrade', (request, socket) => proxy.#tunnel(request, socket));
    await once(proxy.#server.listen(0, '127.0.0.1').unref(), 'listening');
    proxy.port = proxy.#server.address().port;
    return proxy;
  }

  /** What a bare client needs to send its requests through the proxy. */
  get access() {
    return { server: `https://127.0.0.1:${this.port}`, ca: String(this.plane.tls.cert), token: this.plane.token };
  }

  get lines() {
    return this.requests.map(({ line }) => line);
  }

  get writes() {
    return this.lines.filter((line) => !/^(GET|TRY) |\/selfsubjectreviews$/.test(line));
  }

  /**
   * Breaks the requests whose `METHOD /path` matches, or that a function picks. A fault is a status code,
   * `{status, headers, body}`, `'reset'`, `'hang'`, `'lose-reply'` (forwarded, then cut), or a function that may return one.
   */
  fail(match, fault, { times = Infinity } = {}) {
    this.#rules.push({ match, fault, times });
  }

  /** Lets someone else act just before the first matching request reaches the server. */
  before(match, action, { times = 1 } = {}) {
    this.fail(match, (request) => Promise.resolve(action(request)).then(() => undefined), { times });
  }

  get hasFaults() {
    return this.#rules.length > 0;
  }

  clear() {
    this.#rules = [];
    this.requests = [];
    this.latencyMs = 0;
  }

  stop() {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  async #faultFor({ method, url, headers }, body) {
    const isTrial = /[?&]dryRun=/.test(url) || (method === 'DELETE' && body.includes('"dryRun"'));
    const line = `${isTrial ? 'TRY' : method} ${url.split('?')[0]}`;
    const request = { line, url, headers, body: body.toString(), at: performance.now() };
    this.requests.push(request);
    for (const rule of this.#rules) {
      if (rule.times < 1 || !(rule.match instanceof RegExp ? rule.match.test(request.line) : rule.match(request)))
        continue;
      rule.times--;
      const fault = typeof rule.fault === 'function' ? await rule.fault(request) : rule.fault;
      if (typeof fault === 'number') {
        return {
          status: fault,
          body: { kind: 'Status', status: 'Failure', code: fault, message: 'a test broke this request' },
        };
      }
      if (fault) return fault;
    }
    return undefined;
  }

  async #serve(request, response) {
    const cut = () => request.socket.destroy();
    const body = await buffer(request).catch(cut);
    const fault = Buffer.isBuffer(body) ? await this.#faultFor(request, body) : 'reset';
    if (this.latencyMs) await sleep(this.latencyMs);
    if (fault === 'hang') return;
    if (fault === 'reset') return cut();
    if (fault?.status) {
      const text = typeof fault.body === 'string' ? fault.body : JSON.stringify(fault.body ?? {});
      return response.writeHead(fault.status, fault.headers).end(text);
    }
    const target = { host: '127.0.0.1', port: this.plane.port, agent: this.#agent };
    const sent = this.rewrite?.(body.toString());
    const forwarded = https.request({
      ...target,
      method: request.method,
      path: request.url,
      headers: sent ? { ...request.headers, 'content-length': Buffer.byteLength(sent) } : request.rawHeaders,
    });
    forwarded.on('error', cut).end(sent || body);
    forwarded.on('response', (reply) => {
      if (fault === 'lose-reply') return reply.resume().on('end', cut);
      reply.on('error', cut).pipe(response.writeHead(reply.statusCode, reply.rawHeaders));
      // A watch says nothing until something changes, and goes on until its client leaves.
      if (!request.url.includes('watch=true')) return;
      response.on('close', () => forwarded.destroy()).flushHeaders();
    });
  }

  async #tunnel(request, socket) {
    socket.on('error', () => socket.destroy());
    const fault = await this.#faultFor(request, '');
    if (fault === 'hang') return;
    if (typeof fault === 'string') return socket.destroy();
    if (fault)
      return socket.end(`HTTP/1.1 ${fault.status} Broken\r\nconnection: close\r\n\r\n${JSON.stringify(fault.body)}`);
    const upstream = tls.connect({ host: '127.0.0.1', port: this.plane.port, ca: this.plane.tls.cert });
    const headers = request.rawHeaders.map((part, index) => (index % 2 ? `${part}\r\n` : `${part}: `)).join('');
    upstream.write(`${request.method} ${request.url} HTTP/1.1\r\n${headers}\r\n`);
    upstream.on('error', () => socket.destroy());
    socket.on('close', () => upstream.destroy());
    upstream.pipe(socket).pipe(upstream);
  }
}
