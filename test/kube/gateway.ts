// Servers on loopback to connect through: a gateway with certificates of its own, an OpenID issuer in it, and proxies.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';

/** A key and a certificate in `folder`. Without `names` it is a CA's; without `issuer` it signs itself. */
export function certify(folder, name, { issuer, names } = {}) {
  const [certFile, keyFile] = ['crt', 'key'].map((ending) => path.join(folder, `${name}.${ending}`));
  const args = [
    ...`req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=${name}`.split(' '),
    ...['-keyout', keyFile, '-out', certFile],
    ...(issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : []),
    ...(names ? ['-addext', `subjectAltName=${names}`, '-addext', 'basicConstraints=CA:FALSE'] : []),
  ];
  execFileSync('openssl', args, { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile), key: readFileSync(keyFile) };
}

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

/** Passes each request on to the sandbox as its administrator, and notes who it came from. */
export function gatewayTo(plane, seen, otherwise = () => false) {
  return async (request, response) => {
    if (await otherwise(request, response)) return;
    const { authorization, 'accept-encoding': encoding } = request.headers;
    const as = Object.entries(request.headersDistinct).filter(([name]) => name.startsWith('impersonate-'));
    const client = request.socket.getPeerCertificate?.().subject?.CN;
    seen.push({ authorization, encoding, client, sni: request.socket.servername, as: Object.fromEntries(as) });
    const headers = { accept: request.headers.accept, authorization: `Bearer ${plane.token}` };
    https.get({ host: '127.0.0.1', port: plane.port, path: request.url, ca: plane.tls.cert, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
  };
}

const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
export const idToken = (seconds) =>
  `${part({ alg: 'none' })}.${part({ exp: Math.floor(Date.now() / 1000) + seconds })}.x`;

/** Takes each refresh token once, as Dex does, and the client's secret only in the form. */
export function issuer(state) {
  return async (request, response) => {
    const send = (code, body) =>
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url.startsWith('/.well-known/'))
      return send(200, { token_endpoint: `https://${request.headers.host}/token` });
    if (request.url !== '/token') return false;
    const form = new URLSearchParams(await text(request));
    if (form.get('client_secret') !== 'client secret&') return send(401, { error: 'invalid_client' });
    if (form.get('refresh_token') !== `refresh-${state.uses}`) {
      return send(400, { error: 'invalid_grant', error_description: form.get('refresh_token') });
    }
    state.token = idToken(state.lifetime);
    return send(200, { access_token: 'unused', id_token: state.token, refresh_token: `refresh-${++state.uses}` });
  };
}

/** Whatever a proxy is asked for, it leads to `port` on loopback. */
export function proxiesTo(port, tls, asked) {
  function tunnel(socket) {
    const upstream = net.connect(port, '127.0.0.1');
    for (const each of [socket, upstream]) each.on('error', () => socket.destroy());
    socket.pipe(upstream).pipe(socket);
  }
  function connect(request, socket) {
    asked.push([request.url, request.headers['proxy-authorization']]);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket);
  }
  const socks5 = net.createServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    asked.push((await once(socket, 'data'))[0].toString('hex'));
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    tunnel(socket);
  });
  return {
    http: http.createServer().on('connect', connect),
    https: https.createServer(tls).on('connect', connect),
    socks5,
  };
}
