// Plays kube-upgrade's daemons: one node of a pool at a time reboots, and comes back at the version it was given.
import { setTimeout as sleep } from 'node:timers/promises';
import { daemon, STATUS, VERSION } from '../../test/upgrade/objects.ts';

const STEP_MS = 600;

/** Returns the function that stops them. */
export function simulateDaemons(store) {
  let stopped = false;
  const running = (async () => {
    for (; !stopped; await sleep(STEP_MS)) {
      const busyPools = new Set();
      for (const { metadata } of await store.list('Node')) {
        const { name, labels, annotations = {} } = metadata;
        if (!['pending', 'rebasing'].includes(annotations[STATUS]) || busyPools.has(labels.pool)) continue;
        busyPools.add(labels.pool);
        if (annotations[STATUS] === 'pending') {
          await store.patch(`Node ${name}`, daemon.reboots);
        } else {
          // As on a real node, the kubelet is back before the daemon is.
          const { status, ...report } = daemon.completes(annotations[VERSION]);
          await store.patch(`Node ${name}`, { status });
          await store.patch(`Node ${name}`, report);
        }
      }
    }
  })();
  return () => {
    stopped = true;
    return running;
  };
}
