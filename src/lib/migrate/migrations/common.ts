// What several migrations read and write in the same way.
import { groupBy, sortBy } from '../../base/collections.ts';
import { isRecord, type JsonObject, stringAt, valueAt } from '../../base/json.ts';
import { imageTag } from '../../cozystack/images.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { APP_GROUP, APP_KIND, valuesOf } from '../../cozystack/platform.ts';
import { KEEP } from '../../helm/ownership.ts';
import { PersistentVolumeClaim } from '../../kube/kinds.ts';
import {
  hasLabels,
  idOf,
  type KubeObject,
  type LabelQuery,
  type Observed,
  type Ref,
  type TypeMeta,
} from '../../kube/objects.ts';
import { find, type Reader } from '../../kube/reader.ts';
import { type Change, update } from '../../operation/change.ts';
import { type Decision, joinPlans, type Plan, planAlone, planEach } from '../../operation/plan.ts';
import { finding } from '../../report/finding.ts';

type Rule = (object: Observed) => Decision;

export const TENANT_SHARD = { 'sharding.fluxcd.io/key': 'tenants' };
/** The entry of `valuesFrom` that every app has. */
export const PLATFORM_VALUES = { kind: 'Secret', name: 'cozystack-values' };

export function isUnset(value: unknown): boolean {
  return value === undefined || value === null || value === '';
}

/** The leading digits of an image's tag. */
export function majorOf(image: string | undefined): number | undefined {
  const digits = /^\d+/.exec(imageTag(image) ?? '')?.[0];
  return digits === undefined ? undefined : Number(digits);
}

export function warning(reason: string, object: KubeObject, message: string): Decision {
  return { warnings: [finding(reason, object, message)] };
}

/**
 * A refusal that `--skip-blocked` turns into a warning. That one says what happens `otherwise`, in place of the remedy.
 * @blocker migration A migration [refuses](migrations.md#refusals).
 */
export function skippable(
  skipBlocked: boolean,
  object: KubeObject | string,
  { reason, cause, remedy, otherwise }: { reason: string; cause: string; remedy: string; otherwise: string },
): Decision {
  return skipBlocked
    ? { warnings: [finding(reason, object, `${cause}; ${otherwise}`)] }
    : { blockers: [finding('migration', object, `${cause}; ${remedy}, or pass --skip-blocked`)] };
}

/** Values that Flux ignores. Missing ones are only empty. */
export function hasMalformedValues(release: KubeObject): boolean {
  return !isRecord(valueAt(release, 'spec', 'values') ?? {});
}

/** Whether a release names this chart, by the name of its artifact or inline. */
export function usesChart(release: KubeObject, artifact: string, inline: string): boolean {
  return artifactOf(release) === artifact || stringAt(release, 'spec', 'chart', 'spec', 'chart') === inline;
}

export function artifactOf(release: KubeObject): string | undefined {
  return stringAt(release, 'spec', 'chartRef', 'name');
}

export function isLabelValue(text: string): boolean {
  return /^([a-z0-9]([-\w.]{0,61}[a-z0-9])?)?$/i.test(text);
}

export function pin(object: Observed, reason: string): Change[] {
  return update(object, { metadata: { annotations: KEEP } }, reason);
}

export function setValues(release: Observed, values: JsonObject, reason: string): Change[] {
  return update(release, { spec: { values } }, reason);
}

/** Applies `rule` to every object of a kind that has `labels`, keeping in memory only those that it has a word about. */
export async function planAll(reader: Reader, kind: TypeMeta, rule: Rule, labels: LabelQuery = {}): Promise<Plan> {
  const selectedRule: Rule = (object) => (hasLabels(object, labels) ? rule(object) : {});
  const plans = await reader.collect(kind, { labels }, (object) => {
    const plan = planAlone(object, selectedRule);
    return plan.tasks.length || plan.warnings.length || plan.blockers.length ? plan : undefined;
  });
  return joinPlans(plans);
}

/** The labels alone make an app release: its child releases share the name prefix. `true` is any kind. */
export function planApps(
  reader: Reader,
  kind: string | true,
  rule: (release: Observed, values: JsonObject) => Decision,
): Promise<Plan> {
  const labels = { [APP_GROUP]: 'apps.cozystack.io', [APP_KIND]: kind };
  return planAll(reader, HelmRelease, (release) => rule(release, valuesOf(release)), labels);
}

export interface VolumeOwner {
  object: KubeObject;
  owns: (claimName: string) => boolean;
  labels: Record<string, string>;
}

/** Labels each PVC for the owner in its namespace that matches it. Among several, the longest name is the closest. */
export function planVolumeLabels(reader: Reader, owners: readonly VolumeOwner[], reason: string): Promise<Plan> {
  const longestFirst = sortBy(owners, ({ object }) => -object.metadata.name.length);
  const byNamespace = groupBy(longestFirst, ({ object }) => object.metadata.namespace);
  return planAll(reader, PersistentVolumeClaim, (claim) => {
    const owner = byNamespace.get(claim.metadata.namespace)?.find(({ owns }) => owns(claim.metadata.name));
    if (!owner) return {};
    if (!Object.values(owner.labels).every(isLabelValue))
      return warning('invalid-label', claim, `${idOf(owner.object)} gives it no valid label, so it is left alone`);
    return { changes: update(claim, { metadata: { labels: owner.labels } }, reason) };
  });
}

/** Applies `rule` to one object, if it is there. */
export async function planOne(reader: Reader, kind: TypeMeta, ref: Ref, rule: Rule): Promise<Plan> {
  const object = await find(reader, kind, ref);
  return planEach(object ? [object] : [], rule);
}
