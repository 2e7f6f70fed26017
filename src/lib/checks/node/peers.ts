import { count } from '../../base/words.ts';
import { judged } from '../check.ts';
import { judgeAvailability } from './availability.ts';
import type { NodeCheck } from './context.ts';

const REMEDY = 'Fewer nodes can take the evicted pods. Bring these back first, or make sure that the rest have room.';

export const peers: NodeCheck = {
  id: 'peers',
  async run(context) {
    const { others } = await context.nodes();
    const clean = others.length ? `${count(others.length, 'other node')} Ready, none cordoned` : 'no other nodes';
    return judged(others.map(judgeAvailability), clean, { 'not-ready': REMEDY, cordoned: REMEDY });
  },
};
