import assert from 'node:assert/strict';
import fc from 'fast-check';
import { useSandbox } from '../support/hooks.ts';
import { condition, node, object } from '../support/objects.ts';
import { idOf } from '../support/store.ts';
import { nodeCheck, running } from './support.ts';

const NAMESPACES = 60;

const key = fc.constantFrom('app', 'tier', 'constructor');
const value = fc.constantFrom('a', 'b', '');
const labels = fc.dictionary(key, value, { maxKeys: 2 });
const expression = fc.oneof(
  fc.record({ key, operator: fc.constantFrom('In', 'NotIn'), values: fc.array(value, { minLength: 1, maxLength: 2 }) }),
  fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
);
const selector = fc.record(
  { matchLabels: fc.dictionary(key, value, { maxKeys: 1 }), matchExpressions: fc.array(expression, { maxLength: 2 }) },
  { requiredKeys: [] },
);
const budget = fc.record({
  spec: fc.record({
    selector: fc.option(selector, { nil: undefined, freq: 8 }),
    unhealthyPodEvictionPolicy: fc.constantFrom(undefined, 'IfHealthyBudget', 'AlwaysAllow'),
  }),
  status: fc.record({
    observedGeneration: fc.constantFrom(0, 1, 1, 1),
    disruptionsAllowed: fc.nat(1),
    currentHealthy: fc.nat(2),
    desiredHealthy: fc.nat(2),
  }),
});
const member = fc.record({
  labels,
  phase: fc.constantFrom('Running', 'Running', 'Running', 'Running', 'Unknown', 'Pending', 'Succeeded', 'Failed'),
  ready: fc.constantFrom(true, true, false, undefined),
  deleting: fc.constantFrom(true, ...Array(9).fill(false)),
});
const namespace = fc.record({
  budgets: fc.array(budget, { minLength: 1, maxLength: 3 }),
  pods: fc.array(member, { minLength: 3, maxLength: 4 }),
});

function objectsOf({ budgets, pods }, index) {
  return [
    ...budgets.map((fields, n) => object('PodDisruptionBudget', `ns-${index}/budget-${n}`, fields)),
    ...pods.map(({ labels, phase, ready, deleting }, n) =>
      running(`ns-${index}/pod-${n}`, 'w1', {
        labels,
        finalizers: deleting ? ['example.org/hold'] : undefined,
        status: { phase, conditions: ready === undefined ? [] : [condition('Ready', ready)] },
      }),
    ),
  ];
}

describe('the check budgets against the Eviction API', () => {
  const sandbox = useSandbox();

  async function dryRunEviction({ metadata: { namespace, name } }) {
    const url = `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`;
    try {
      await sandbox.plane.request('POST', url, { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
      return 'evicted';
    } catch (error) {
      if (error.status === 429) return 'blocked';
      if (/more than one PodDisruptionBudget/.test(error.message)) return 'several-budgets';
      throw error;
    }
  }

  it('agrees with a dry-run eviction of random pods under random budgets', async () => {
    const objects = fc.sample(namespace, { numRuns: NAMESPACES, unbiased: true }).flatMap(objectsOf);
    const pods = objects.filter(({ kind }) => kind === 'Pod');
    await sandbox.reset([node('w1'), node('w2'), ...objects]);
    await Promise.all(pods.filter(({ metadata }) => metadata.finalizers).map((pod) => sandbox.store.delete(idOf(pod))));

    const { findings } = await nodeCheck(sandbox, 'budgets', 'w1');
    const predicted = pods.map((pod) => findings.find(({ object }) => object === idOf(pod))?.reason ?? 'evicted');
    const actual = await Promise.all(pods.map(dryRunEviction));

    const byPod = (answers) => Object.fromEntries(pods.map((pod, index) => [idOf(pod), answers[index]]));
    assert.deepEqual(byPod(predicted), byPod(actual));
    assert.deepEqual(new Set(actual), new Set(['evicted', 'blocked', 'several-budgets']));
  });
});
