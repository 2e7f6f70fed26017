import assert from 'node:assert/strict';

const FAULTS = [500, 'lose-reply', 'kill'];

/**
 * Breaks each distinct request of `command` in turn: with a 500 that lasts and, for a write, with a lost reply and with
 * a kill as it goes through. No run may claim a success that it did not have, and running the command again must end
 * exactly as an undisturbed run does. `only` narrows the requests, to keep a test short. Returns the number of faults.
 */
export async function sweep(sandbox, { setUp, command, only = /./ }) {
  await setUp();
  await sandbox.cozy(command);
  const expected = await sandbox.store.snapshot();
  const trials = [...new Set(sandbox.proxy.lines)]
    .filter((line) => only.test(line))
    .flatMap((line) => (/^(GET|TRY) /.test(line) ? [500] : FAULTS).map((fault) => ({ line, fault })));
  assert.ok(trials.length > 0, 'no request matches');

  for (const { line, fault } of trials) {
    await setUp();
    const running = sandbox.cozy(command, { exit: 'any' });
    const strike = () => (fault === 'kill' ? running.child.kill('SIGKILL') && 'lose-reply' : fault);
    sandbox.proxy.fail((request) => request.line === line, strike, { times: fault === 500 ? Infinity : 1 });
    const { exit } = await running;
    sandbox.proxy.clear();
    if (exit !== 0) await sandbox.cozy(command);
    assert.deepEqual(await sandbox.store.snapshot(), expected, `after ${fault} at ${line} (first exit: ${exit})`);
  }
  return trials.length;
}
