// The stuck states without the real controller: from what it wrote, and under a stand-in that passes its scenarios.
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { PASSWORD } from '../extension/objects.ts';
import { useSandbox } from '../support/hooks.ts';
import { StandInFlux } from './flux.ts';
import { restore } from './recording.ts';
import { play, recognise, serveWidgets, STUCK_STATES } from './stuck-states.ts';

describe('extension repair: what the real helm-controller wrote', function () {
  this.timeout(300_000);
  const sandbox = useSandbox();
  const runs = new Map();

  before(async () => {
    await restore(sandbox);
    await serveWidgets(sandbox.plane, 'moved.example', ['v1']);
    const limit = pLimit(3);
    for (const name of Object.keys(STUCK_STATES)) runs.set(name, Promise.allSettled([limit(recognise, sandbox, name)]));
  });

  for (const [name, { plan }] of Object.entries(STUCK_STATES)) {
    it(`${name}: ${plan.filter(Boolean).join(', ')}`, async () => {
      const [{ status, value, reason }] = await runs.get(name);
      if (status === 'rejected') throw reason;
      assert.doesNotMatch(value, new RegExp(`${PASSWORD}|H4sI|SDRzSU`));
      assert.deepEqual(sandbox.proxy.writes, []);
    });
  }
});

describe('extension repair: the stand-in for helm-controller', function () {
  this.timeout(300_000);
  const sandbox = useSandbox();
  const flux = new StandInFlux(sandbox);
  before(() => flux.start());
  after(() => flux.stop());

  it('ends three scenarios as the real one does', () =>
    Promise.all(['uninstalling', 'suspended', 'objects-deleted'].map((name) => play(flux, name))));
});
