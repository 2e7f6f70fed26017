// The floor: a bare client that sends the requests in a file, and parses the replies.
// The file has phases, which follow each other. A phase has chains, 16 of which run at once.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { json } from 'node:stream/consumers';

const { server, ca, token, phases } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new https.Agent({ ca, keepAlive: true });

async function send({ method, url, accept = 'application/json', body = '' }) {
  const headers = {
    accept,
    authorization: `Bearer ${token}`,
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': Buffer.byteLength(body),
  };
  let page = '';
  do {
    const request = https.request(`${server}${url}${page && `&continue=${page}`}`, { method, agent, headers });
    const [response] = await once(request.end(body), 'response');
    const reply = await json(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${url}: ${reply.message}`);
    page = reply.metadata.continue;
  } while (page);
}

for (const chains of phases) {
  const queue = chains.values();
  const work = async () => {
    for (const chain of queue) for (const request of chain) await send(request);
  };
  await Promise.all(Array.from({ length: 16 }, work));
}
agent.destroy();
