import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `check` gives something truthy, and returns that. A check that throws is "not yet". */
export async function eventually(what, check, seconds = 45, pauseMs = 25) {
  const deadline = Date.now() + seconds * 1000;
  for (let lastError; ; await sleep(pauseMs)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      lastError = error;
    }
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`, { cause: lastError });
  }
}
