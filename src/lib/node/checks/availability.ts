import { count } from '../../base/words.ts';
import { defineCheck, judged, warn } from '../../health/checks/check.ts';
import { describe } from '../../health/checks/kubectl.ts';
import { isReady, whyNotReady } from '../../health/status.ts';
import { isCordoned } from '../../kube/nodes.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { NodeCheck } from './context.ts';

/** A warning if `node` takes no new pods. */
function judgeAvailability(node: KubeObject) {
  if (!isReady(node)) return warn('not-ready', node, whyNotReady(node), { command: describe(node) });
  return isCordoned(node) ? warn('cordoned', node, 'is already cordoned', { command: describe(node) }) : undefined;
}

export const node: NodeCheck = defineCheck({
  id: 'node',
  async run({ reading, name }) {
    return judged([judgeAvailability(await reading.node(name))], 'Ready and not cordoned');
  },
  reasons: {
    'not-ready': {
      warns: 'The node is not Ready',
      summary: 'not Ready',
      remedy: 'Its pods cannot confirm that they have stopped, so a drain may not end.',
    },
    cordoned: {
      warns: 'It is already cordoned',
      summary: 'already cordoned',
      remedy: 'Someone may want it to stay so: ask before you uncordon it after the reboot.',
    },
  },
});

const REMEDY = 'Fewer nodes can take the evicted pods. Bring these back first, or make sure that the rest have room.';

export const peers: NodeCheck = defineCheck({
  id: 'peers',
  async run({ reading, name }) {
    const others = await reading.othersThan(name);
    const clean = others.length ? `${count(others.length, 'other node')} Ready, none cordoned` : 'no other nodes';
    return judged(others.map(judgeAvailability), clean);
  },
  reasons: {
    'not-ready': {
      warns: 'Another node is not Ready',
      summary: ['other node', 'not Ready'],
      remedy: REMEDY,
    },
    cordoned: {
      warns: 'Another node is cordoned',
      summary: ['other node', 'cordoned'],
      remedy: REMEDY,
    },
  },
});
