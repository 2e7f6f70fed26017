// What a pod says of its own trouble. Its environment and arguments are never looked at: they hold passwords.
import { listAt, numberAt, stringAt, valueAt } from '../base/json.ts';
import { count } from '../base/words.ts';
import { conditionOf, type KubeObject } from '../kube/objects.ts';

const CANNOT_PULL = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName'];

export interface ContainerFault {
  reason: 'image-pull' | 'oom-killed' | 'crash-loop' | 'bad-config';
  container: string;
  message: string;
}

function containerStatusesOf(pod: KubeObject): unknown[] {
  return ['initContainerStatuses', 'containerStatuses'].flatMap((field) => listAt(pod, 'status', field));
}

function memoryLimitOf(pod: KubeObject, name: string): string | undefined {
  const containers = ['initContainers', 'containers'].flatMap((field) => listAt(pod, 'spec', field));
  const container = containers.find((one) => stringAt(one, 'name') === name);
  return stringAt(container, 'resources', 'limits', 'memory');
}

const waitingOf = (status: unknown) => stringAt(status, 'state', 'waiting', 'reason') ?? '';
const endOf = (status: unknown, state: string) => stringAt(status, state, 'terminated', 'reason');

function citingWait(status: unknown, statement: string): string {
  const detail = stringAt(status, 'state', 'waiting', 'message');
  return detail ? `${statement}: ${detail}` : statement;
}

/** In the order in which they apply. Each gives what follows the container's name, if it fits. */
const FAULTS: [ContainerFault['reason'], (status: unknown, pod: KubeObject) => string | undefined][] = [
  [
    'image-pull',
    (status) =>
      CANNOT_PULL.includes(waitingOf(status))
        ? citingWait(status, `cannot pull image ${stringAt(status, 'image') ?? ''}`)
        : undefined,
  ],
  [
    'oom-killed',
    (status, pod) => {
      const wasKilled = endOf(status, 'state') === 'OOMKilled' || endOf(status, 'lastState') === 'OOMKilled';
      if (!wasKilled || valueAt(status, 'ready') === true) return undefined;
      const limit = memoryLimitOf(pod, stringAt(status, 'name') ?? '');
      return `ran out of memory ${limit ? `at its limit of ${limit}` : 'with no limit of its own'}`;
    },
  ],
  [
    'crash-loop',
    (status) => {
      if (waitingOf(status) !== 'CrashLoopBackOff') return undefined;
      const code = numberAt(status, 'lastState', 'terminated', 'exitCode');
      const restarts = count(numberAt(status, 'restartCount') ?? 0, 'restart');
      return `keeps crashing (${restarts}${code === undefined ? '' : `, last exit code ${code}`})`;
    },
  ],
  [
    'bad-config',
    (status) =>
      waitingOf(status) === 'CreateContainerConfigError' ? citingWait(status, 'cannot be set up') : undefined,
  ],
];

/** The most telling fault of any container, init ones included. */
export function containerFaultOf(pod: KubeObject): ContainerFault | undefined {
  const statuses = containerStatusesOf(pod);
  for (const [reason, describe] of FAULTS) {
    for (const status of statuses) {
      const [container, what] = [stringAt(status, 'name') ?? '', describe(status, pod)];
      if (what) return { reason, container, message: `container ${container} ${what}` };
    }
  }
  return undefined;
}

/** The scheduler's words, if it has turned the pod down. */
export function whyUnscheduled(pod: KubeObject): string | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  return scheduled?.status === 'False' ? scheduled.message || scheduled.reason || 'no node takes it' : undefined;
}
