import { judged } from '../check.ts';
import { judgeAvailability } from './availability.ts';
import type { NodeCheck } from './context.ts';

export const node: NodeCheck = {
  id: 'node',
  async run(context) {
    const { node } = await context.nodes();
    return judged([judgeAvailability(node)], 'Ready and not cordoned', {
      'not-ready': 'Its pods cannot confirm that they have stopped, so a drain may not end.',
      cordoned: 'Someone may want it to stay so: ask before you uncordon it after the reboot.',
    });
  },
};
