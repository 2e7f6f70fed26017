// system-upgrade-controller (SUC), for k3s and RKE2: one Plan for each group, written when the group opens.
import { indexBy, unique } from '../../../../base/collections.ts';
import { recordAt, stringAt } from '../../../../base/json.ts';
import { someOf } from '../../../../base/words.ts';
import { type Finding, finding } from '../../../../report/finding.ts';
import type { Decision } from '../../../../operation/plan.ts';
import { kubectl } from '../../../../kube/command-lines.ts';
import { ServiceAccount } from '../../../../kube/kinds.ts';
import { conditionOf, idFor, type KubeObject, labelOf, type Observed } from '../../../../kube/objects.ts';
import { find, list, type Reader } from '../../../../kube/reader.ts';
import { isAt, type NodeFacts } from '../../node.ts';
import { keepRecord, recordConflicts } from '../../plan/record.ts';
import { ancestorsOf, dependenciesOf } from '../../plan/waves.ts';
import type { Group, GroupProgress, NodeState } from '../../progress.ts';
import { ensure, nameTaken, removeEach } from '../../tasks.ts';
import type { Version } from '../../version.ts';
import { type Assignment, type Engine, type Executor, notInstalled, PLAN_LABEL, VERSION_PATH } from '../executor.ts';
import {
  applyingOf,
  GROUP_LABEL,
  handOver,
  hasControlPlane,
  holdBack,
  hostnameOf,
  nameFor,
  SucPlan,
  sucPlan,
  versionOf,
} from './plans.ts';

// SUC makes a node label of a Plan's name.
const LONGEST_NAME = 63;

function inFlight(object: Observed): Finding[] {
  const hosts = applyingOf(object);
  const message = `SUC is applying ${versionOf(object) ?? 'it'} to ${someOf(hosts, 20)}`;
  return hosts.length ? [finding('in-flight', object, message)] : [];
}

function stateOf(node: NodeFacts, name: string, current: Observed | undefined, target: Version): NodeState {
  const host = hostnameOf(node);
  const mark = labelOf(node.object, `plan.upgrade.cattle.io/${name}`);
  const applying = host !== undefined && applyingOf(current).includes(host);
  const doneOr = (state: NodeState) => (isAt(node, target) ? 'done' : state);
  if (host === undefined || mark === 'disabled' || (node.cordoned && !applying)) return doneOr('held');
  if (!current || versionOf(current) !== target.text) return doneOr('waiting');
  // Until SUC has resolved this version, the hash and the conditions are those of the last one.
  if (stringAt(current, 'status', 'latestVersion') !== target.text.replace('+', '-')) return 'pending';
  if (mark && mark === stringAt(current, 'status', 'latestHash')) return doneOr('unconfirmed');
  if (!applying) return 'pending';
  return conditionOf(current, 'Complete')?.reason === 'JobFailed' ? 'error' : 'upgrading';
}

/** Without the plugin to hold them back, workers wait for the control plane through SUC's own `prepare`. */
function withPrepare({ plan, groups }: Assignment, group: Group, object: KubeObject): KubeObject {
  const before = ancestorsOf(dependenciesOf(plan.spec.groups), group.name);
  const servers = groups.find((other) => before.has(other.name) && hasControlPlane(other));
  if (!servers || hasControlPlane(group)) return object;
  const image = stringAt(object, 'spec', 'upgrade', 'image');
  const prepare = { image, args: ['prepare', nameFor(plan.metadata.name, servers.name)] };
  return { ...object, spec: { ...recordAt(object, 'spec'), prepare } };
}

async function missingAccounts(reader: Reader, namespace: string, plans: readonly KubeObject[]): Promise<Finding[]> {
  const names = unique(plans.flatMap((object) => stringAt(object, 'spec', 'serviceAccountName') ?? []));
  const accounts = await Promise.all(names.map((name) => find(reader, ServiceAccount, { namespace, name })));
  const message =
    'it is not there; it comes with SUC, so install that, or name its account with --service-account and -n';
  return names
    .filter((_, index) => !accounts[index])
    .map((name) => finding('missing', idFor(ServiceAccount, { namespace, name }), message));
}

async function read(reader: Reader, assignment: Assignment): Promise<Engine> {
  const { plan, target, namespace, groups, record } = assignment;
  const planName = plan.metadata.name;
  const all = indexBy(await list(reader, SucPlan, { namespace }), ({ metadata }) => metadata.name);
  const isOurs = (object: Observed) => labelOf(object, PLAN_LABEL) === planName;
  const ours = new Map([...all].filter(([, object]) => isOurs(object)));
  const named = (group: Group, among = ours) => among.get(nameFor(planName, group.name));
  const wanted = (group: Group) => sucPlan(assignment, group, named(group));
  const elsewhere = (object: Observed) => (versionOf(object) === target.text ? [] : inFlight(object));
  const applying = new Set<string | undefined>([...ours.values()].flatMap(applyingOf));
  const kept = new Set(groups.map(({ name }) => nameFor(planName, name)));
  const isDropped = (object: Observed) =>
    isOurs(object) &&
    !kept.has(object.metadata.name) &&
    !Object.hasOwn(plan.spec.groups, labelOf(object, GROUP_LABEL) ?? '');

  function decide(group: Group & Pick<GroupProgress, 'open'>, current: Observed | undefined): Decision {
    if (!current || !isOurs(current)) {
      if (group.nodes.every((node) => isAt(node, target))) return {};
      if (current) return { blockers: [nameTaken(current, `${PLAN_LABEL}=${planName}`)] };
    }
    if (group.open) return { changes: handOver(assignment, group, current), blockers: current && elsewhere(current) };
    return current && versionOf(current) === target.text ? { changes: holdBack(group, current) } : {};
  }

  return {
    stateOf: (node, group) => stateOf(node, nameFor(planName, group.name), named(group), target),
    isWorkingOn: (node) => applying.has(hostnameOf(node)),
    blockers: [
      ...((await reader.serves(SucPlan)) ? [] : [notInstalled(SucPlan, 'system-upgrade-controller')]),
      ...(await missingAccounts(reader, namespace, groups.map(wanted))),
      ...[...ours.values()].flatMap(elsewhere),
      ...groups.flatMap((group) => decide({ ...group, open: false }, named(group, all)).blockers ?? []),
      ...recordConflicts(record),
    ],
    warnings: [],
    statuses: [...ours].map(([name, object]) => {
      const complete = conditionOf(object, 'Complete');
      return { name, phase: complete?.reason ?? null, message: complete?.message ?? null };
    }),
    remedy: { next: 'Find the failed Job, and read its log:', commands: [kubectl(`get jobs -n ${namespace}`)] },
    objects: () => groups.map((group) => withPrepare(assignment, group, wanted(group))),
    steps: (progress) => [
      // With `upgraded` in it, the stored plan would be taken for one of kube-upgrade's.
      { tasks: keepRecord({ ...plan, spec: { ...plan.spec, upgraded: undefined } }, namespace, record) },
      { tasks: removeEach([...ours.values()], isDropped, 'its group has left the plan', elsewhere) },
      {
        tasks: progress.groups.flatMap((group) =>
          ensure(wanted(group), named(group, all), (current) => decide(group, current)),
        ),
      },
    ],
  };
}

export const suc: Executor = {
  name: 'suc',
  detectedBy: SucPlan,
  namespace: 'system-upgrade',
  inWaves: true,
  tunedBy: ['image', 'service-account', 'parallel', 'drain'],
  read,

  objections({ metadata, spec }, { text, distribution }) {
    const message = `is ${text}, but suc needs the distribution's version, such as ${text}+k3s1 or ${text}+rke2r1`;
    const tooLong = Object.keys(spec.groups).filter((group) => nameFor(metadata.name, group).length > LONGEST_NAME);
    return [
      ...(distribution ? [] : [{ path: VERSION_PATH, message }]),
      ...tooLong.map((group) => ({
        path: ['spec', 'groups', group],
        message: `gives the Plan name ${nameFor(metadata.name, group)}, but suc allows at most ${LONGEST_NAME} characters`,
      })),
    ];
  },

  async teardown(reader, { planName, namespace, force }) {
    const plans = await list(reader, SucPlan, { namespace, labels: { [PLAN_LABEL]: planName } });
    const isOurs = (object: Observed) => labelOf(object, PLAN_LABEL) === planName;
    const tasks = removeEach(plans, isOurs, `belongs to plan ${planName}`, force ? undefined : inFlight);
    return { inFlight: plans.flatMap(inFlight), steps: [{ tasks }] };
  },
};
