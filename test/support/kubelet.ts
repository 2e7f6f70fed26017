// A stand-in for the kubelet's exec endpoint, on loopback. The real API server authorises each exec and proxies its
// WebSocket here; the replies are scripted, and no program is run.
import { once } from 'node:events';
import https from 'node:https';
import { WebSocketServer } from 'ws';
import { node } from './objects.ts';

const CHANNEL = { stdout: 1, stderr: 2, status: 3 };
const FRAME_BYTES = 32 * 1024;

function statusFor(exit) {
  if (exit === 0) return { status: 'Success' };
  const causes = [{ reason: 'ExitCode', message: String(exit) }];
  return { status: 'Failure', reason: 'NonZeroExitCode', message: `exit code ${exit}`, details: { causes } };
}

function send(stream, channel, content) {
  const bytes = Buffer.from(typeof content === 'string' ? content : JSON.stringify(content));
  for (let start = 0; start < bytes.length; start += FRAME_BYTES) {
    stream.send(Buffer.concat([Buffer.of(channel), bytes.subarray(start, start + FRAME_BYTES)]));
  }
}

export class Kubelet {
  /** Each exec so far: `{pod: 'namespace/name', container, words, line}`, where `line` is the words joined by spaces. */
  calls = [];
  /** The log of each pod, by `namespace/name`. */
  logs = new Map();
  #rules = [];
  #server;
  #streams = new WebSocketServer({ noServer: true });

  static async start(plane) {
    const kubelet = new Kubelet();
    kubelet.#server = https.createServer(plane.tls, (request, response) => {
      const log = kubelet.logs.get(/^\/containerLogs\/([^/]+\/[^/]+)/.exec(request.url)?.[1]);
      response.writeHead(log === undefined ? 404 : 200).end(log);
    });
    kubelet.#server.on('upgrade', (request, socket, head) => kubelet.#serve(request, socket, head));
    await once(kubelet.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return kubelet;
  }

  get lines() {
    return this.calls.map(({ line }) => line);
  }

  /** A Node (given as one, or by name) whose kubelet this is. Exec reaches the pods whose `spec.nodeName` names it. */
  node(given) {
    const { status, ...rest } = typeof given === 'string' ? node(given) : given;
    const addresses = [...(status?.addresses ?? []), { type: 'ExternalDNS', address: '127.0.0.1' }];
    const daemonEndpoints = { kubeletEndpoint: { Port: this.#server.address().port } };
    return { ...rest, status: { ...status, addresses, daemonEndpoints } };
  }

  /**
   * Answers the commands whose `line` matches. The latest rule that fits wins; with none, the exit code is 127.
   * A reply is `{stdout, stderr, exit}`, where `stdout` is text or data to print as JSON, or a function of the call that
   * gives one, perhaps later. `status` replaces the exit status. `end: 'cut'` drops the connection in its place,
   * `'close'` closes the stream, and `'hang'` leaves it open. `{refuse: text}` fails the handshake with a 404.
   */
  answer(match, reply, { times = Infinity } = {}) {
    this.#rules.unshift({ match, reply, times });
  }

  clear() {
    this.#rules = [];
    this.calls = [];
    this.logs.clear();
    for (const stream of this.#streams.clients) stream.terminate();
  }

  stop() {
    this.clear();
    this.#server.close().closeAllConnections();
  }

  #replyTo(call) {
    const rule = this.#rules.find(({ match, times }) => times > 0 && match.test(call.line));
    if (!rule) return { stderr: `no reply is scripted for: ${call.line}`, exit: 127 };
    rule.times--;
    return typeof rule.reply === 'function' ? rule.reply(call) : rule.reply;
  }

  #serve(request, socket, head) {
    socket.on('error', () => socket.destroy());
    const { pathname, searchParams } = new URL(request.url, 'https://127.0.0.1');
    const [, , namespace, name, container] = pathname.split('/');
    const words = searchParams.getAll('command');
    const call = { pod: `${namespace}/${name}`, container, words, line: words.join(' ') };
    this.calls.push(call);
    const reply = this.#replyTo(call);
    if (reply.refuse) {
      const headers = `content-type: text/plain\r\ncontent-length: ${Buffer.byteLength(reply.refuse)}`;
      return socket.end(`HTTP/1.1 404 Not Found\r\n${headers}\r\n\r\n${reply.refuse}`);
    }
    this.#streams.handleUpgrade(request, socket, head, async (stream) => {
      stream.on('error', () => stream.terminate());
      // As the real one does, to say that the streams are ready.
      stream.send(Buffer.of(CHANNEL.stdout));
      const { stdout = '', stderr = '', exit = 0, status = statusFor(exit), end } = await reply;
      send(stream, CHANNEL.stdout, stdout);
      send(stream, CHANNEL.stderr, stderr);
      if (!end) send(stream, CHANNEL.status, status);
      if (end === 'cut') socket.end();
      else if (end !== 'hang') stream.close();
    });
  }
}
