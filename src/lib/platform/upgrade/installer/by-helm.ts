// Upgrades the installer with Helm. All that could refuse it is found out by rendering the chart, before anything changes.
import { isDeepStrictEqual } from 'node:util';
import { attempt, explain } from '../../../base/errors.ts';
import { stringAt, stringsAt, valueAt } from '../../../base/json.ts';
import { imageTag } from '../../../cozystack/images.ts';
import { operatorContainer, releaseNamedBy } from '../../../cozystack/operator.ts';
import { HelmMissing } from '../../../helm/program.ts';
import { installedOf, isUnderWay } from '../../../helm/revisions.ts';
import { parseDocuments } from '../../../input/documents.ts';
import { annotationOf, type KubeObject, type Observed } from '../../../kube/objects.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { maskText } from '../../../report/mask.ts';
import { asksFor, isSameSource, type OperatorSpec, operatorSpecOf, releaseOf } from '../operator-spec.ts';
import type { UpgradeRequest } from '../request.ts';
import type { InstallerState } from '../state.ts';
import { obtainChart, UPSTREAM_CHART } from './chart.ts';
import { InstallerRelease, operatorIn } from './helm-release.ts';
import { describeHook, upgradeHooksIn } from './hooks.ts';
import { type InstallerPlan, keepsOldDigest } from './installer.ts';
import { putBackKept } from './kept-objects.ts';

export type HelmState = Extract<InstallerState, { way: 'helm' }>;

export function helmReleaseOf(operator: KubeObject): { release: string; namespace: string } | undefined {
  const release = annotationOf(operator, 'meta.helm.sh/release-name');
  const namespace = annotationOf(operator, 'meta.helm.sh/release-namespace') ?? operator.metadata.namespace ?? '';
  return release === undefined ? undefined : { release, namespace };
}

/** The keys under `cozystackOperator` whose rendered value is not that of the new release. */
export function staleKeys(spec: OperatorSpec, old: readonly OperatorSpec[], to: string): string[] {
  const named = releaseNamedBy(imageTag(spec.image));
  const isOldImage = named ? named !== releaseNamedBy(to) : old.some(({ image }) => image === spec.image);
  return Object.entries({
    image: isOldImage,
    platformSourceRef: old.some((one) => isSameSource(spec, one)) || (!spec.ref && old.some(({ ref }) => ref)),
    platformVersion: spec.version !== undefined && !asksFor(spec, to),
  }).flatMap(([key, isStale]) => (isStale ? [key] : []));
}

/** @blocker pinned The installer's values pin the old image or source. */
function renderBlockers(
  operator: Observed,
  spec: OperatorSpec,
  old: readonly OperatorSpec[],
  values: readonly string[],
  to: string,
): Finding[] {
  const given = values.map((text) => parseDocuments('values', text)[0]?.value);
  const isGiven = (key: string) => given.some((one) => valueAt(one, 'cozystackOperator', key) !== undefined);
  const pinned = staleKeys(spec, old, to).filter(isGiven);
  if (pinned.length) {
    const keys = pinned.map((key) => `cozystackOperator.${key}`).join(' and ');
    const message = `the installer's values pin ${keys}, so the old release would stay; pass --values with what the chart of ${to} has there`;
    return [finding('pinned', operator, message)];
  }
  if (!asksFor(spec, to))
    return [finding('installer', null, `the chart is that of ${releaseOf(spec) ?? 'no release'}, not of ${to}`)];
  const isStale = old.some((one) => keepsOldDigest(spec, one, to));
  return isStale ? [finding('pinned', operator, 'the chart has the digest that the cluster runs now')] : [];
}

/** @warning edited The operator's image or argument was edited by hand, and is overwritten. */
function editWarnings(operator: Observed, installed: KubeObject | undefined): Finding[] {
  const [live, rendered] = [operatorContainer(operator), operatorContainer(installed)];
  const edited = [
    ...(stringAt(live, 'image') === stringAt(rendered, 'image') ? [] : ['image']),
    ...(isDeepStrictEqual(stringsAt(live, 'args'), stringsAt(rendered, 'args')) ? [] : ['arguments']),
  ];
  const message = `someone has edited its ${edited.join(' and ')} by hand, which Helm overwrites`;
  return installed && edited.length ? [finding('edited', operator, message)] : [];
}

async function plan(
  request: UpgradeRequest,
  operator: Observed,
  before: OperatorSpec,
  place: HelmState,
  resumed: boolean,
): Promise<InstallerPlan> {
  const { helm, to, timeoutMs } = request;
  const release = new InstallerRelease(helm, place.release, place.namespace, timeoutMs);
  const history = await release.history();
  const newest = history.at(-1);
  const revision = resumed ? place.revision : installedOf(history)?.revision;
  const isPending = newest !== undefined && isUnderWay(newest);
  const common = {
    state: place,
    summary: `Upgrade ${release.title}`,
    actions: [],
    warnings: [],
    carryOut: () => Promise.resolve(),
  };
  const refused = (reason: string, message: string) => ({ ...common, blockers: [finding(reason, null, message)] });
  if (revision === undefined) return refused('installer', `${release.title} has no deployed revision`);
  if (isPending && !resumed)
    return refused(
      'busy',
      `revision ${newest.revision} of ${release.title} is ${newest.status}: a helm is running, or was killed`,
    );
  if (resumed && newest?.status === 'deployed' && asksFor(operatorSpecOf(operator), to))
    return { ...common, blockers: [] };
  if (place.hasValues && request.values === undefined)
    return refused(
      'installer',
      'this upgrade was begun with --values, which the cluster does not keep; pass them again',
    );

  const given = request.chart ?? place.chart;
  if (given === undefined)
    return refused(
      'installer',
      'the address of the chart has a password, so the cluster does not keep it; pass --chart again',
    );
  const [chart, own, installed, kubernetes] = await Promise.all([
    obtainChart(helm, given, to).catch((error: unknown) => {
      throw explain(error, `the chart ${maskText(given)} of ${to} cannot be had`);
    }),
    release.values(revision),
    release.objects(revision).then(operatorIn),
    request.cluster.reader.serverVersion(),
  ]);
  const values = [own, ...(request.values === undefined ? [] : [request.values])];
  const objects = await release.render(chart.path, values, kubernetes);
  const [rendered, hooks] = [operatorIn(objects), upgradeHooksIn(objects)];
  if (!rendered) return refused('installer', `the chart ${maskText(given)} does not install Cozystack's operator`);

  const spec = operatorSpecOf(rendered);
  const shown = maskText(chart.reference);
  const action = `upgrade ${release.title} to ${to}, with the chart ${chart.digest}`;
  const state = { ...place, revision, chart: shown === chart.reference ? shown : undefined, chartDigest: chart.digest };
  return {
    state: { ...state, hasValues: request.values !== undefined },
    spec,
    summary: `${isPending ? `Roll back the interrupted upgrade of ${release.title}, then upgrade it` : common.summary} with ${shown}`,
    actions: [action],
    blockers: renderBlockers(operator, spec, [before, ...(installed ? [operatorSpecOf(installed)] : [])], values, to),
    warnings: newest?.revision === revision ? editWarnings(operator, installed) : [],
    hooks: hooks.map(describeHook),
    async carryOut(run, stored) {
      await release.requireNewest(newest);
      if (isPending) await release.rollBack(run, stored, revision);
      await putBackKept(run, stored);
      await release.upgrade(run, action, chart.path, values, hooks);
    },
  };
}

/** `earlier` is what the run that began this upgrade noted. */
export async function byHelm(
  request: UpgradeRequest,
  operator: Observed,
  before: OperatorSpec,
  earlier: HelmState | undefined,
): Promise<InstallerPlan> {
  const { release = '', namespace = '' } = helmReleaseOf(operator) ?? {};
  const state = earlier ?? { way: 'helm', release, namespace, revision: 0, chart: UPSTREAM_CHART, hasValues: false };
  const refused = (blocker: Finding): InstallerPlan => {
    return {
      state,
      summary: 'Upgrade it with Helm',
      actions: [],
      blockers: [blocker],
      warnings: [],
      carryOut: () => Promise.resolve(),
    };
  };
  if (!state.release)
    return refused(finding('installer', operator, 'Helm did not install it; pass --manifest, or --installer manual'));
  const planned = await attempt(plan(request, operator, before, state, earlier !== undefined));
  if (planned.ok) return planned.value;
  const { error } = planned;
  return refused(
    error instanceof HelmMissing
      ? finding(
          'no-helm',
          null,
          `${error.message}, and Helm installed the operator; install it, or pass --installer manual`,
        )
      : finding('installer', null, error.message),
  );
}
