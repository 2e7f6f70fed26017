// An admission webhook on loopback, which the real API server calls.
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { eventually } from './eventually.ts';

const CONFIGURATIONS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';

/**
 * `review(request)` gives `{patch}` (a JSON patch), `{denied: message}` or nothing. It is in force, once this returns, for
 * updates and deletes of `resource` (`plural.group`). `probe` is the path of one such object.
 */
export async function startWebhook({ plane }, { resource, probe, review }) {
  let called = false;
  const server = https.createServer(plane.tls, async (incoming, reply) => {
    const { apiVersion, kind, request } = await json(incoming);
    called = true;
    const { patch, denied } = review(request) ?? {};
    const patched = patch && { patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) };
    const response = { uid: request.uid, allowed: !denied, status: denied && { message: denied }, ...patched };
    reply.setHeader('content-type', 'application/json').end(JSON.stringify({ apiVersion, kind, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [plural, ...group] = resource.split('.');
  const webhook = {
    name: 'test.example.org',
    clientConfig: {
      url: `https://127.0.0.1:${server.address().port}`,
      caBundle: Buffer.from(plane.tls.cert).toString('base64'),
    },
    rules: [
      { apiGroups: [group.join('.')], apiVersions: ['*'], resources: [plural], operations: ['UPDATE', 'DELETE'] },
    ],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    // The server forgets a deleted webhook only a moment later, and by then the next test is writing.
    failurePolicy: 'Ignore',
  };
  await plane.request('POST', CONFIGURATIONS, { metadata: { name: 'test' }, webhooks: [webhook] });
  await eventually(
    'the webhook to be called',
    async () => (await plane.request('PATCH', `${probe}?dryRun=All`, {})) && called,
  );
  return async () => {
    server.close().closeAllConnections();
    await plane.request('DELETE', `${CONFIGURATIONS}/test`);
  };
}
