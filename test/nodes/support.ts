import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { controlledBy, running } from '../checks/support.ts';
import { eventually } from '../support/eventually.ts';
import { condition, object } from '../support/objects.ts';

export const MAINTENANCE = 'kubectl-cozy/maintenance';

/** With no kubelet to confirm it, it is gone as soon as it is evicted. */
export function quickPod(place, nodeName, { spec, ...rest } = {}) {
  return running(place, nodeName, { spec: { terminationGracePeriodSeconds: 0, ...spec }, ...rest });
}

/** A budget for the pods whose label `app` is its name, with the status that its controller would write. */
export function budgetWith(place, healthy, allowed, expected = healthy) {
  return object('PodDisruptionBudget', place, {
    spec: { selector: { matchLabels: { app: place.split('/')[1] } } },
    status: {
      observedGeneration: 1,
      currentHealthy: healthy,
      desiredHealthy: healthy - allowed,
      disruptionsAllowed: allowed,
      expectedPods: expected,
    },
  });
}

/** An instance that can migrate, and its pod `NAME-launcher`. */
export function vm(place, nodeName, evictionStrategy) {
  const owner = {
    ...controlledBy('VirtualMachineInstance')[0],
    apiVersion: 'kubevirt.io/v1',
    name: place.split('/')[1],
  };
  return [
    object('VirtualMachineInstance', place, {
      spec: { evictionStrategy },
      status: { phase: 'Running', nodeName, conditions: [condition('LiveMigratable', true)] },
    }),
    quickPod(`${place}-launcher`, nodeName, { labels: { 'kubevirt.io': 'virt-launcher' }, ownerReferences: [owner] }),
  ];
}

/** `[cordoned, in maintenance]`. */
export async function stateOf({ store }, name) {
  const { metadata, spec } = await store.get(`Node ${name}`);
  return [spec.unschedulable === true, MAINTENANCE in (metadata.annotations ?? {})];
}

/** Waits until a running command has asked `times` more for something, so that what it saw there has not let it go on. */
export function askedAgain({ proxy }, pattern, times = 2) {
  const count = () => proxy.lines.filter((line) => pattern.test(line)).length;
  const before = count();
  return eventually(`${times} more of ${pattern}`, () => count() >= before + times);
}

/** A real admission webhook for evictions, on loopback. `refuse` gives the message of a 429, as KubeVirt's does, or nothing. */
export async function evictionWebhook({ plane }, refuse) {
  let isLive = false;
  const server = https.createServer(plane.tls, async (incoming, reply) => {
    const { request } = await json(incoming);
    isLive = true;
    const message = await refuse(request);
    const response = { uid: request.uid, allowed: !message, status: message && { code: 429, message } };
    reply.setHeader('content-type', 'application/json');
    reply.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  await plane.request('POST', '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations', {
    metadata: { name: 'evictions' },
    webhooks: [
      {
        name: 'evictions.example.org',
        admissionReviewVersions: ['v1'],
        sideEffects: 'NoneOnDryRun',
        clientConfig: {
          url: `https://127.0.0.1:${server.address().port}`,
          caBundle: plane.tls.cert.toString('base64'),
        },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] }],
      },
    ],
  });
  const probe = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'probe' } };
  const ask = () => plane.request('POST', '/api/v1/namespaces/default/pods/probe/eviction?dryRun=All', probe);
  await eventually('the webhook to be called', () =>
    ask().then(
      () => isLive,
      () => isLive,
    ),
  );
  return () => server.close().closeAllConnections();
}
