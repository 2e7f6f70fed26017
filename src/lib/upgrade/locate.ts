// Which plan a command is about, which executor carries it out, and where. Each of these can depend on the others.
import { unique } from '../base/collections.ts';
import { Failure } from '../base/errors.ts';
import { idOf, type Observed } from '../kube/objects.ts';
import type { Reader } from '../kube/reader.ts';
import { isBookkeeping } from '../operation/change.ts';
import { type Finding, finding } from '../report/finding.ts';
import { deleteLine, type PlanSelection } from './command-lines.ts';
import type { Executor, Site } from './executors/executor.ts';
import { candidates, chooseExecutor } from './executors/index.ts';
import { findPlanConfigMap, openPlanConfigMap } from './plan/config-map.ts';
import { findPlanObject } from './plan/plan-object.ts';
import { derivedSource, type PlanSource, storedSource } from './plan/source.ts';

/** What the operator said about the plan. */
export interface Located extends Site {
  source: PlanSource;
  executor: Executor | undefined;
  /** A plan of another name is stored. */
  conflicts: Finding[];
}

async function searchConfigMaps(
  reader: Reader,
  among: readonly Executor[],
  { namespace }: PlanSelection,
): Promise<Observed | undefined> {
  const namespaces = unique(among.flatMap((executor) => (executor.namespace ? (namespace ?? executor.namespace) : [])));
  const found = await Promise.all(namespaces.map((name) => findPlanConfigMap(reader, name)));
  const stored = found.filter((planConfigMap) => planConfigMap !== undefined).filter(isBookkeeping);
  if (stored.length < 2) return stored[0];
  throw new Failure('the cluster has more than one stored plan', {
    details: stored.map(idOf),
    next: 'Choose one with --executor.',
  });
}

/** The plan where there is neither a file nor a KubeUpgradePlan. */
async function fallBack(
  reader: Reader,
  selection: PlanSelection,
): Promise<{ source?: PlanSource; planConfigMap?: Observed }> {
  const among = await candidates(reader, selection.executor);
  const planConfigMap = await searchConfigMaps(reader, among, selection);
  if (planConfigMap) return { source: openPlanConfigMap(planConfigMap), planConfigMap };
  if (selection.to) return { source: derivedSource('the plan derived from --to', selection.to) };
  const recalled = await Promise.all(among.map(async (executor) => executor.recall?.(reader)));
  return { source: recalled.find((source) => source !== undefined) };
}

/**
 * @blocker conflict Another plan is stored, this one is being deleted, a name is taken, or kube-upgrade runs in another
 *   namespace.
 */
function nameConflicts(name: string, { planObject, planConfigMap }: Site, selection: PlanSelection): Finding[] {
  const home = planObject ?? (planConfigMap && isBookkeeping(planConfigMap) ? planConfigMap : undefined);
  if (!home) return [];
  const stored = planObject?.metadata.name ?? openPlanConfigMap(home).name;
  const message = `the stored plan is named ${stored}, not ${name}; use that name, or delete that plan first`;
  return stored === name ? [] : [{ ...finding('conflict', home, message), commands: [deleteLine(selection)] }];
}

/** Undefined if there is no plan at all. */
export async function locate(reader: Reader, selection: PlanSelection): Promise<Located | undefined> {
  const planObject = await findPlanObject(reader);
  const given = selection.file ?? (planObject && storedSource(idOf(planObject), planObject));
  const { source, planConfigMap: found } = given ? { source: given } : await fallBack(reader, selection);
  if (!source) return undefined;
  const executor = await chooseExecutor(reader, selection.executor, source.configuresDaemon);
  const namespace = selection.namespace ?? executor?.namespace ?? '';
  const planConfigMap = found ?? (executor?.namespace ? await findPlanConfigMap(reader, namespace) : undefined);
  const site = { namespace, planObject, planConfigMap };
  return { ...site, source, executor, conflicts: nameConflicts(source.name, site, selection) };
}
