import assert from 'node:assert/strict';
import { Failure, Interrupted } from '../../src/lib/base/errors.ts';
import { sleep } from '../../src/lib/base/signals.ts';
import { poll } from '../../src/lib/base/poll.ts';

const polling = (more) => ({ intervalMs: 1, signal: new AbortController().signal, ...more });
const hang = (signal) => sleep(3_600_000, signal);

describe('a wait', () => {
  it('probes until there is a value, even a false one', async () => {
    const answers = [undefined, undefined, false];
    assert.equal(await poll(polling(), async () => answers.shift()), false);
  });

  it('cuts a hanging probe short at the deadline', async () => {
    assert.equal(await poll(polling({ timeoutMs: 20 }), hang), undefined);
  });

  it('takes neither an interrupt nor a failure for a time-out', async () => {
    const interrupt = new AbortController();
    const waiting = poll(polling({ timeoutMs: 60_000, signal: interrupt.signal }), hang);
    interrupt.abort(new Interrupted());
    await assert.rejects(waiting, Interrupted);
    await assert.rejects(
      poll(polling({ timeoutMs: 60_000 }), () => Promise.reject(new Failure('denied'))),
      /denied/,
    );
  });
});
