// kube-upgrade's daemon, for kubeadm on Fedora CoreOS. The plugin stands in for its controller.
import { indexBy } from '../../../base/collections.ts';
import { valueAt } from '../../../base/json.ts';
import { isDaemonAtWork, KubeUpgradePlan } from '../../../job/node-upgrades.ts';
import { kubectl } from '../../../kube/command-lines.ts';
import { ConfigMap, DaemonSet, Lease, Namespace, Node } from '../../../kube/kinds.ts';
import { isHeld } from '../../../kube/lease.ts';
import { idOf, isDeleting, type Observed } from '../../../kube/objects.ts';
import { find, list, type Reader } from '../../../kube/reader.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { planConfigMapConflicts } from '../../plan/config-map.ts';
import { statusChanges } from '../../plan/plan-object.ts';
import { ABSENT, PRESENT } from '../../plan/plan.ts';
import type { Group } from '../../progress.ts';
import { removeEach } from '../../tasks.ts';
import { type Assignment, type Executor, type ExecutorState, refuseDistribution } from '../executor.ts';
import { headingElsewhere, needsDaemon, stateOf } from './nodes.ts';
import { PLAN_LABEL } from './objects.ts';
import { belongsTo, conflicts, daemonsEnded, type Installation, keptImage, partsOf, stepsOf } from './steps.ts';

const LEASE = 'upgrade-controller';
const UNSIGNED = 'allowUnsignedOstreeImages';

async function isControllerRunning(reader: Reader, namespace: string): Promise<boolean> {
  return isHeld(await find(reader, Lease, { namespace, name: LEASE }), reader.now());
}

/** The plan is cluster-scoped, so daemons from another namespace would run on the same nodes as these. */
async function readOtherNamespaces(reader: Reader, { plan, namespace }: Assignment): Promise<Finding[]> {
  const [leases, daemonSets] = await Promise.all([
    list(reader, Lease, { fields: { 'metadata.name': LEASE } }),
    list(reader, DaemonSet, { labels: { [PLAN_LABEL]: plan.metadata.name }, metadataOnly: true }),
  ]);
  const conflict = (what: string) => (object: Observed) => {
    const { namespace: other = '' } = object.metadata;
    const message = `${what} in that namespace, so nodes would get two daemons; pass -n ${other}`;
    return other === namespace ? [] : [finding('conflict', object, message)];
  };
  return [
    ...leases.filter((lease) => isHeld(lease, reader.now())).flatMap(conflict("kube-upgrade's controller runs")),
    ...daemonSets.filter((daemonSet) => !isDeleting(daemonSet)).flatMap(conflict('this plan has its daemons')),
  ];
}

/**
 * `imageOf` gives the image that a group's daemon has, or would get from the controller.
 * @warning controller-running kube-upgrade's own controller is running.
 * @warning setting-ignored That controller ignores a setting.
 */
function controllerWarnings({ plan, groups, tuning }: Assignment, imageOf: (group: Group) => string): Finding[] {
  const planAllows = valueAt(plan.spec.upgraded, UNSIGNED) === true;
  const ignoredIn = (group: Group) => [
    ...(tuning.image && tuning.image !== imageOf(group) ? [`--image, so the daemon runs ${imageOf(group)}`] : []),
    ...(valueAt(group.upgraded, UNSIGNED) === !planAllows
      ? [`the group's ${UNSIGNED}, so unsigned images are ${planAllows ? 'allowed' : 'refused'}`]
      : []),
  ];
  const running = "kube-upgrade's own controller is running, so apply only stores the plan and leaves the rest to it";
  return [
    finding('controller-running', null, running),
    ...groups.flatMap((group) => {
      const message = `the controller ignores ${ignoredIn(group).join(', and ')}`;
      return ignoredIn(group).length ? [finding('setting-ignored', `Group ${group.name}`, message)] : [];
    }),
  ];
}

async function listDaemons(reader: Reader, namespace: string): Promise<Observed[]> {
  return (await Promise.all([DaemonSet, ConfigMap].map((kind) => list(reader, kind, { namespace })))).flat();
}

function executorStateOf(
  assignment: Assignment,
  installation: Installation,
  elsewhere: readonly Finding[],
): ExecutorState {
  const { plan, target, groups, namespace, planObject, planConfigMap } = assignment;
  const { name } = plan.metadata;
  const parts = partsOf(assignment, installation);
  return {
    stateOf: (node) => stateOf(node, target),
    isWorkingOn: (node) => isDaemonAtWork(node.object),
    blockers: () => [
      ...groups.flatMap(({ nodes }) => nodes.flatMap((node) => headingElsewhere(node, target))),
      ...daemonsEnded(assignment, installation),
      ...parts.flatMap(({ current }) => conflicts(name, current)),
      ...(installation.crdServed ? [] : planConfigMapConflicts(planConfigMap)),
      ...elsewhere,
    ],
    warnings: installation.controllerRunning
      ? controllerWarnings(assignment, (group) => keptImage(group, namespace, installation))
      : [],
    opensWaves: installation.controllerRunning,
    statuses: [],
    remedy: {
      next: 'The daemon tries again by itself. Find its pod, whose log has the cause:',
      commands: [kubectl(`get pods -n ${namespace} -o wide`)],
    },
    objects: () => parts.map(({ current, wanted }) => wanted(current)),
    steps: (progress) => stepsOf(assignment, installation, progress),
    statusChanges: (progress) =>
      planObject?.metadata.name === name && !isDeleting(planObject) && !installation.controllerRunning
        ? statusChanges(planObject, progress)
        : [],
  };
}

export const kubeUpgrade: Executor = {
  name: 'kube-upgrade',
  namespace: 'kube-upgrade',
  inWaves: true,
  tunedBy: ['image'],

  objections({ spec }, target) {
    const tests = Object.entries(spec.groups).flatMap(([name, { labels }]) =>
      Object.entries(labels)
        .filter(([, value]) => value === PRESENT || value === ABSENT)
        .map(([key, value]) => ({
          path: ['spec', 'groups', name, 'labels', key],
          message: `is "${value}", but kube-upgrade selects nodes by exact label values only`,
        })),
    );
    const unset = { path: ['spec', 'upgraded'], message: 'is required by kube-upgrade, with its fleetlockUrl' };
    return [...(spec.upgraded ? [] : [unset]), ...refuseDistribution('kube-upgrade', target), ...tests];
  },

  async read(reader, assignment) {
    const { namespace } = assignment;
    const [crdServed, controllerRunning, namespaceObject, daemons, elsewhere] = await Promise.all([
      reader.serves(KubeUpgradePlan),
      isControllerRunning(reader, namespace),
      find(reader, Namespace, { name: namespace }),
      listDaemons(reader, namespace),
      readOtherNamespaces(reader, assignment),
    ]);
    return executorStateOf(
      assignment,
      { crdServed, controllerRunning, namespaceObject, existing: indexBy(daemons, idOf) },
      elsewhere,
    );
  },

  async teardown(reader, { planName, namespace }) {
    const [planFirst, daemons, underWay] = await Promise.all([
      isControllerRunning(reader, namespace),
      listDaemons(reader, namespace),
      reader.collect(Node, { metadataOnly: true }, needsDaemon),
    ]);
    const tasks = removeEach(daemons, belongsTo(planName), `belongs to plan ${planName}`);
    return { inFlight: underWay.flat(), steps: [{ tasks }], planFirst };
  },
};
