// The bookkeeping ConfigMap that keeps the plan where no KubeUpgradePlan can. This is a stored format: a change that
// an older plugin would misread needs a new version, and every older version must still open.
import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../base/errors.ts';
import { parseJson, stringAt, valueAt } from '../../../base/json.ts';
import { BOOKKEEPING, isBookkeeping, create, update } from '../../../operation/change.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import type { Task } from '../../../operation/plan.ts';
import { ConfigMap } from '../../../kube/kinds.ts';
import { idOf, type KubeObject, type Observed } from '../../../kube/objects.ts';
import { find, type Reader } from '../../../kube/reader.ts';
import { ensure, nameTaken, removeEach } from '../tasks.ts';
import { isSameSpec, manifestOf, type UpgradePlan } from './plan.ts';
import { type PlanSource, storedSource } from './source.ts';

const NAME = 'kubectl-cozy-upgrade-plan';
const VERSION = '1';
const PLAN_KEY = 'plan.json';

/** Whatever has the record's name, which may be someone else's ConfigMap. */
export function findRecord(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, ConfigMap, { namespace, name: NAME });
}

export function recordFor(plan: UpgradePlan, namespace: string): KubeObject {
  const data = { version: VERSION, [PLAN_KEY]: JSON.stringify(manifestOf(plan)) };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: NAME, labels: BOOKKEEPING }, data };
}

function planIn(record: KubeObject | undefined): unknown {
  return parseJson(stringAt(record, 'data', PLAN_KEY) ?? '');
}

export function openRecord(record: KubeObject): PlanSource {
  const version = stringAt(record, 'data', 'version');
  if (version !== undefined && version !== VERSION) {
    throw new Failure(`${idOf(record)} holds a plan in format ${version}, and this plugin reads format ${VERSION}`, {
      next: 'Use the newer kubectl cozy that wrote it.',
    });
  }
  const source = storedSource(idOf(record), planIn(record));
  if (version && source.name) return source;
  throw new Failure(`${idOf(record)} should hold the stored plan, but is damaged`, {
    next: 'Remove it with `kubectl delete`, then apply the plan again with -f or --to.',
  });
}

export function recordConflicts(current: Observed | undefined): Finding[] {
  return current && !isBookkeeping(current) ? [nameTaken(current, 'kubectl-cozy/bookkeeping')] : [];
}

/** Ends a pass that was worked out from a stored plan which someone has since replaced. */
export function planChanged(object: KubeObject): Finding {
  return finding('conflict', object, 'someone else has changed or removed the stored plan');
}

export function keepRecord(plan: UpgradePlan, namespace: string, seen: Observed | undefined): Task[] {
  const wanted = recordFor(plan, namespace);
  const holdsPlan = (record: Observed) =>
    stringAt(planIn(record), 'metadata', 'name') === plan.metadata.name &&
    isSameSpec(valueAt(planIn(record), 'spec'), plan.spec);
  return ensure(wanted, seen, (current) => {
    if (current && !isBookkeeping(current)) return { blockers: recordConflicts(current) };
    if (current && holdsPlan(current)) return {};
    if (!isDeepStrictEqual(current?.data, seen?.data)) return { blockers: [planChanged(wanted)] };
    const why = 'keeps the plan for later commands';
    return { changes: current ? update(current, { data: wanted.data }, why) : create(wanted, why) };
  });
}

export function removeRecord(record: Observed | undefined): Task[] {
  return removeEach(record ? [record] : [], isBookkeeping, 'the stored plan');
}
