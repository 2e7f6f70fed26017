// The ConfigMap that keeps the plan where no KubeUpgradePlan can.
import { isDeepStrictEqual } from 'node:util';
import { parseJson, stringAt, valueAt } from '../../base/json.ts';
import { changesTo, openStored, ownConfigMap, type StoredFormat } from '../../job/state.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { ConfigMap } from '../../kube/kinds.ts';
import { idOf, type KubeObject, type Observed } from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { BOOKKEEPING_LABEL, isBookkeeping } from '../../operation/change.ts';
import type { Task } from '../../operation/plan.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { ensure, nameTaken, removeEach } from '../tasks.ts';
import { isSameSpec, manifestOf, type UpgradePlan } from './plan.ts';
import { type PlanSource, storedSource } from './source.ts';

const NAME = 'kubectl-cozy-upgrade-plan';
const PLAN_KEY = 'plan.json';

/** Whatever has its name, which may be someone else's ConfigMap. */
export function findPlanConfigMap(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, ConfigMap, { namespace, name: NAME });
}

export function planConfigMapFor(plan: UpgradePlan, namespace: string): KubeObject {
  return ownConfigMap(
    { namespace, name: NAME },
    { data: { version: '1', [PLAN_KEY]: JSON.stringify(manifestOf(plan)) } },
  );
}

function planIn(planConfigMap: KubeObject | undefined): unknown {
  return parseJson(stringAt(planConfigMap, 'data', PLAN_KEY) ?? '');
}

export function openPlanConfigMap(planConfigMap: KubeObject): PlanSource {
  const id = idOf(planConfigMap);
  const format: StoredFormat<PlanSource, KubeObject> = {
    version: 1,
    parse(stored) {
      const source = storedSource(id, planIn(stored));
      return { version: stringAt(stored, 'data', 'version'), value: source.name ? source : undefined };
    },
    ifDamaged: () => ({
      next: 'Remove it, then apply the plan again with -f or --to:',
      commands: [kubectl(`delete configmap ${NAME} -n ${planConfigMap.metadata.namespace ?? ''}`)],
    }),
  };
  return openStored(format, id, planConfigMap);
}

export function planConfigMapConflicts(current: Observed | undefined): Finding[] {
  return current && !isBookkeeping(current) ? [nameTaken(current, BOOKKEEPING_LABEL)] : [];
}

/** Ends a pass that was worked out from a stored plan which someone has since replaced. */
export function planChanged(object: KubeObject): Finding {
  return finding('conflict', object, 'someone else has changed or removed the stored plan');
}

export function keepPlanConfigMap(plan: UpgradePlan, namespace: string, seen: Observed | undefined): Task[] {
  const wanted = planConfigMapFor(plan, namespace);
  const holdsPlan = (planConfigMap: Observed) =>
    stringAt(planIn(planConfigMap), 'metadata', 'name') === plan.metadata.name &&
    isSameSpec(valueAt(planIn(planConfigMap), 'spec'), plan.spec);
  return ensure(wanted, seen, (current) => {
    if (current && !isBookkeeping(current)) return { blockers: planConfigMapConflicts(current) };
    if (current && holdsPlan(current)) return {};
    if (!isDeepStrictEqual(current?.data, seen?.data)) return { blockers: [planChanged(wanted)] };
    return { changes: changesTo(current, wanted, 'keeps the plan for later commands') };
  });
}

export function removePlanConfigMap(planConfigMap: Observed | undefined): Task[] {
  return removeEach(planConfigMap ? [planConfigMap] : [], isBookkeeping, 'the stored plan');
}
