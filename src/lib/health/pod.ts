// What a pod says of its own trouble. Its environment and arguments are never looked at: they hold passwords.
import { listAt, numberAt, recordAt, stringAt, valueAt } from '../base/json.ts';
import { count } from '../base/words.ts';
import { conditionOf, isTrue, type KubeObject, phaseOf } from '../kube/objects.ts';
import { containerStatusesOf, waitingOf, whyUnscheduled } from '../kube/pod-status.ts';
import { citing, isFinished, isReady } from './status.ts';

const CANNOT_PULL = ['ErrImagePull', 'ErrImageNeverPull', 'ImagePullBackOff', 'InvalidImageName'];
const CANNOT_CREATE = ['CreateContainerConfigError', 'CreateContainerError'];
const NEVER_RAN = ['StartError', 'ContainerCannotRun'];
/** How a container ends when its node is rebooted. */
const LOST = ['Unknown', 'ContainerStatusUnknown'];
const SEVERAL_RESTARTS = 3;
/** The kubelet forgets a container's crashes after as long. */
const RECENT_CRASH_MS = 10 * 60_000;
/** The kubelet restarts a container at once, then after 10 s, and after 20 s or more from the third crash in a row. */
const THIRD_BACK_OFF_MS = 15_000;
/** The kubelet gives times to the second, and a busy one reports a container's end seconds late. */
const STATUS_LAG_MS = 10_000;

export interface ContainerFault {
  reason: 'image-pull' | 'oom-killed' | 'crash-loop' | 'bad-config';
  container: string;
  message: string;
  /** Which run's log would tell more. A container that never ran has none. */
  log?: 'previous' | 'current';
  /** Set if only a past end tells of it: when that stops counting. */
  until?: number;
}

export interface PodSummary {
  node: string | undefined;
  ready: boolean;
  finished: boolean;
  pending: boolean;
  /** Nothing has run in it yet, so it may still lack a volume. */
  mounting: boolean;
  /** It was meant to end, and has ended well. */
  completed: boolean;
  evicted: boolean;
  unscheduled: string | undefined;
  fault: ContainerFault | undefined;
}

function containerSpecOf(pod: KubeObject, status: unknown): unknown {
  const containers = ['initContainers', 'containers'].flatMap((field) => listAt(pod, 'spec', field));
  return containers.find((one) => stringAt(one, 'name') === stringAt(status, 'name'));
}

const endOf = (status: unknown) =>
  recordAt(status, 'state', 'terminated') ?? recordAt(status, 'lastState', 'terminated');
const logOf = (status: unknown) => (recordAt(status, 'state', 'terminated') ? 'current' : 'previous');
const restartsForEver = (pod: KubeObject) => (stringAt(pod, 'spec', 'restartPolicy') ?? 'Always') === 'Always';

/** Gives what follows the container's name, if it fits. */
type ContainerRule = (status: unknown, pod: KubeObject) => Omit<ContainerFault, 'container'> | undefined;

function waitingWith(
  reasons: readonly string[],
  reason: ContainerFault['reason'],
  say: (status: unknown) => string,
): ContainerRule {
  return (status) => {
    const waiting = waitingOf(status);
    if (!waiting || !reasons.includes(waiting.reason)) return undefined;
    return { reason, message: waiting.message ? `${say(status)}: ${waiting.message}` : say(status) };
  };
}

const outOfMemory: ContainerRule = (status, pod) => {
  const ends = ['state', 'lastState'].map((state) => stringAt(status, state, 'terminated', 'reason'));
  if (!ends.includes('OOMKilled')) return undefined;
  const limit = stringAt(containerSpecOf(pod, status), 'resources', 'limits', 'memory');
  const message = `ran out of memory ${limit ? `at its limit of ${limit}` : 'with no limit of its own'}`;
  return { reason: 'oom-killed', message, log: logOf(status) };
};

/** Whether the runtime wrote each termination message. One that a container wrote may be the end of its log. */
export function hasOnlyRuntimeMessages(pod: KubeObject): boolean {
  return containerStatusesOf(pod)
    .flatMap((status) => ['state', 'lastState'].map((state) => recordAt(status, state, 'terminated')))
    .every((end) => !end || !('message' in end) || NEVER_RAN.includes(stringAt(end, 'reason') ?? ''));
}

function crashOf(status: unknown, pod: KubeObject): Omit<ContainerFault, 'container'> {
  const [end, waiting] = [endOf(status), waitingOf(status)];
  const neverRan = NEVER_RAN.includes(stringAt(end, 'reason') ?? '');
  if (neverRan || waiting?.reason === 'RunContainerError') {
    const why = (neverRan && hasOnlyRuntimeMessages(pod) ? stringAt(end, 'message') : undefined) ?? waiting?.message;
    return { reason: 'crash-loop', message: why ? `cannot be started: ${why}` : 'cannot be started' };
  }
  const code = numberAt(end, 'exitCode');
  const restarts = count(numberAt(status, 'restartCount') ?? 0, 'restart');
  const message = `keeps ${code === 0 ? 'ending' : 'crashing'} (${restarts}${code === undefined ? '' : `, last exit code ${code}`})`;
  return { reason: 'crash-loop', message, log: logOf(status) };
}

const backingOff: ContainerRule = (status, pod) => {
  const waits = ['CrashLoopBackOff', 'RunContainerError'].includes(waitingOf(status)?.reason ?? '');
  return waits || NEVER_RAN.includes(stringAt(status, 'state', 'terminated', 'reason') ?? '')
    ? crashOf(status, pod)
    : undefined;
};

/** The kubelet says `CrashLoopBackOff` only between tries. Otherwise the container reads as terminated or running. */
const crashedLately: ContainerRule = (status, pod) => {
  const end = endOf(status);
  const endedAt = stringAt(end, 'finishedAt');
  if (!endedAt || (numberAt(status, 'restartCount') ?? 0) < SEVERAL_RESTARTS) return undefined;
  const mayEnd = !restartsForEver(pod) || listAt(pod, 'status', 'initContainerStatuses').includes(status);
  const isFailure = numberAt(end, 'exitCode') !== 0 || !mayEnd;
  if (!isFailure || LOST.includes(stringAt(end, 'reason') ?? '')) return undefined;
  return { ...crashOf(status, pod), until: Date.parse(endedAt) + RECENT_CRASH_MS };
};

/** One that crashes some time after each start is ready in between. It has recovered once it outlives its last run. */
const betweenCrashes: ContainerRule = (status, pod) => {
  const crash = crashedLately(status, pod);
  if (!crash) return undefined;
  const timeAt = (...path: string[]) => Date.parse(stringAt(status, ...path) ?? '');
  const [began, ended] = [
    timeAt('lastState', 'terminated', 'startedAt'),
    timeAt('lastState', 'terminated', 'finishedAt'),
  ];
  const restarted = timeAt('state', 'running', 'startedAt');
  if (!(restarted - ended >= THIRD_BACK_OFF_MS && ended - began < RECENT_CRASH_MS && ended > began)) return undefined;
  return { ...(outOfMemory(status, pod) ?? crash), until: restarted + ended - began + STATUS_LAG_MS };
};

/** In the order in which they apply. */
const CONTAINER_RULES: readonly ContainerRule[] = [
  waitingWith(CANNOT_PULL, 'image-pull', (status) => `cannot pull image ${stringAt(status, 'image') ?? ''}`),
  outOfMemory,
  backingOff,
  waitingWith(CANNOT_CREATE, 'bad-config', () => 'cannot be set up'),
  crashedLately,
];

function firstFaultOf(pod: KubeObject, statuses: readonly unknown[], rule: ContainerRule): ContainerFault | undefined {
  for (const status of statuses) {
    const [container, fault] = [stringAt(status, 'name') ?? '', rule(status, pod)];
    if (fault) return { ...fault, container, message: `container ${container} ${fault.message}` };
  }
  return undefined;
}

/** The most telling fault of any container, init ones included. */
function containerFaultOf(pod: KubeObject): ContainerFault | undefined {
  const statuses = containerStatusesOf(pod);
  const unready = statuses.filter((status) => valueAt(status, 'ready') !== true);
  for (const rule of CONTAINER_RULES) {
    const fault = firstFaultOf(pod, unready, rule);
    if (fault) return fault;
  }
  return firstFaultOf(pod, statuses, betweenCrashes);
}

export function faultAt(now: number, { fault }: PodSummary): ContainerFault | undefined {
  return fault?.until !== undefined && fault.until < now ? undefined : fault;
}

export function podSummaryOf(pod: KubeObject): PodSummary {
  const pending = phaseOf(pod) === 'Pending';
  const disruption = isTrue(pod, 'DisruptionTarget');
  return {
    node: stringAt(pod, 'spec', 'nodeName') || undefined,
    ready: isReady(pod),
    finished: isFinished(pod),
    pending,
    mounting:
      pending &&
      !isTrue(pod, 'PodReadyToStartContainers') &&
      containerStatusesOf(pod).every((status) => waitingOf(status) && !endOf(status)),
    completed: phaseOf(pod) === 'Succeeded' && !restartsForEver(pod) && !disruption,
    evicted: stringAt(pod, 'status', 'reason') === 'Evicted',
    unscheduled: whyUnscheduled(pod),
    fault: containerFaultOf(pod),
  };
}

/** Undefined for a pod that is Ready, and for that of a paused VM: the VM says who paused it. */
export function podTroubleOf(pod: KubeObject): string | undefined {
  if (isFinished(pod)) {
    const why = conditionOf(pod, 'DisruptionTarget')?.message ?? stringAt(pod, 'status', 'message');
    const how = stringAt(pod, 'status', 'reason') ?? phaseOf(pod) ?? '';
    const statement = how === 'Evicted' ? 'was evicted' : `has ended (${how})`;
    return why ? `${statement}: ${why.replace(/[. ]+$/, '')}` : statement;
  }
  if (isReady(pod) || conditionOf(pod, 'kubevirt.io/virtual-machine-unpaused')?.reason === 'Paused') return undefined;
  const init = listAt(pod, 'status', 'initContainerStatuses').find(
    (status) =>
      recordAt(status, 'state', 'running') && stringAt(containerSpecOf(pod, status), 'restartPolicy') !== 'Always',
  );
  return init
    ? `its init container ${stringAt(init, 'name') ?? ''} does not end`
    : citing(pod, 'Ready', 'is not Ready');
}
