import assert from 'node:assert/strict';
import { faultAt, podSummaryOf, podTroubleOf } from '../../src/lib/health/pod.ts';
import { LONG_AGO } from './objects.ts';

const ended = (exitCode, more) => ({ terminated: { reason: 'Error', exitCode, finishedAt: LONG_AGO, ...more } });
const running = { running: { startedAt: LONG_AGO } };
const podWith = (container, { field = 'containerStatuses', ...spec } = {}) => ({
  spec,
  status: { phase: 'Running', [field]: [{ name: 'main', ready: false, restartCount: 4, ...container }] },
});

const CONTAINERS = {
  'between two back-offs': [podWith({ state: ended(1) }), 'crash-loop', 'current'],
  'that runs again and is not ready': [podWith({ state: running, lastState: ended(1) }), 'crash-loop', 'previous'],
  'that keeps ending well, though it should stay': [podWith({ state: ended(0) }), 'crash-loop', 'current'],
  'whose program is absent': [podWith({ state: ended(128, { reason: 'StartError' }), restartCount: 0 }), 'crash-loop'],
  'that may not be pulled': [podWith({ state: { waiting: { reason: 'ErrImageNeverPull' } } }), 'image-pull'],
  'with no command': [podWith({ state: { waiting: { reason: 'CreateContainerError' } } }), 'bad-config'],
  'that has recovered': [podWith({ ready: true, state: running, lastState: ended(1) })],
  'that has crashed once': [podWith({ restartCount: 1, state: running, lastState: ended(1) })],
  'whose node was rebooted': [podWith({ state: running, lastState: ended(255, { reason: 'Unknown' }) })],
  'of a Job that got through at last': [
    podWith({ state: ended(0), lastState: ended(1) }, { restartPolicy: 'OnFailure' }),
  ],
  'for init that got through at last': [
    podWith({ state: ended(0), lastState: ended(1) }, { field: 'initContainerStatuses' }),
  ],
};

describe('what a pod says of itself', () => {
  for (const [name, [pod, reason, log]] of Object.entries(CONTAINERS)) {
    it(`is ${reason ?? 'no fault'} for a container ${name}`, () => {
      const { fault } = podSummaryOf(pod);
      assert.deepEqual([fault?.reason, fault?.log], [reason, log]);
    });
  }

  it('counts a ready container between crashes for a little longer than its last run, since the kubelet lags', () => {
    const at = (seconds) => new Date(seconds * 1000).toISOString();
    const lastState = ended(1, { startedAt: at(0), finishedAt: at(2) });
    const summary = podSummaryOf(podWith({ ready: true, state: { running: { startedAt: at(42) } }, lastState }));
    assert.deepEqual(
      [43, 48, 60].map((now) => faultAt(now * 1000, summary)?.reason),
      ['crash-loop', 'crash-loop', undefined],
    );
  });

  it("quotes the runtime's message, and never the container's own, which may be its log", () => {
    const messageFor = (reason) =>
      podSummaryOf(podWith({ state: ended(1, { reason, message: 'words' }) })).fault.message;
    assert.deepEqual(
      ['StartError', 'Error'].map((reason) => messageFor(reason).includes('words')),
      [true, false],
    );
  });

  it('names an init container that does not end, but not a sidecar', () => {
    const troubleFor = (restartPolicy) =>
      podTroubleOf(
        podWith(
          { state: running },
          { field: 'initContainerStatuses', initContainers: [{ name: 'main', restartPolicy }] },
        ),
      );
    assert.deepEqual(
      [troubleFor(undefined), troubleFor('Always')],
      ['its init container main does not end', 'is not Ready'],
    );
  });
});
