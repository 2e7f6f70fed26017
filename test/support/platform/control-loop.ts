// What the stand-ins share with any controller: passes over the cluster, and statuses.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { idOf } from '../store.ts';

const IDLE_PASS_MS = 500;

export const timestamp = () => new Date().toISOString().replace(/\.\d+Z$/, 'Z');
export const requestOf = ({ metadata }) => metadata.annotations?.['reconcile.fluxcd.io/requestedAt'];
export const conditionIn = (object, type) => object?.status?.conditions?.find((each) => each.type === type);

/** A condition of `object` at its present generation. Its time moves only when it changes. */
export function conditionFor(object, type, status, reason, message = reason) {
  const former = conditionIn(object, type);
  const lastTransitionTime = former?.status === status ? former.lastTransitionTime : timestamp();
  return { type, status, reason, message, lastTransitionTime, observedGeneration: object.metadata.generation };
}

/** Writes the fields that differ. Null takes one away. */
export async function setStatus(store, object, status) {
  const wanted = JSON.parse(JSON.stringify(status));
  const holds = ([key, value]) => isDeepStrictEqual(object.status?.[key] ?? null, value);
  if (!Object.entries(wanted).every(holds)) await store.patch(idOf(object), { status: wanted });
}

/** An object that has gone or changed is looked at again in the next pass. */
export function unlessOvertaken(error) {
  if (error.status !== 404 && error.status !== 409) throw error;
}

/** Calls `pass` whenever anything in etcd has changed, and now and then besides. `stop` throws what ended it early. */
export function startLoop(plane, pass) {
  let stopped = false;
  const running = (async () => {
    for (let seen, passed = 0; !stopped; await sleep(40)) {
      const { revision } = (await plane.etcd('range', { key: btoa('/'), countOnly: true })).header;
      if (revision === seen && Date.now() - passed < IDLE_PASS_MS) continue;
      [seen, passed] = [revision, Date.now()];
      await pass().catch(unlessOvertaken);
    }
  })();
  running.catch((error) => console.error('A stand-in has stopped:', error));
  return {
    stop() {
      stopped = true;
      return running;
    },
  };
}
