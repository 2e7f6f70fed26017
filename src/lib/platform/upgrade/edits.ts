// A migration copies some of an app's values elsewhere, as 56 does `nodeGroups`. An edit between that and the app's new
// chart changes only the old place, and never takes effect.
import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { sortBy } from '../../base/collections.ts';
import { listAt, numberAt, stringAt, stringifyJson } from '../../base/json.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { APP_KIND, valuesOf } from '../../cozystack/platform.ts';
import { renderingRelease } from '../../health/status.ts';
import { damaged } from '../../job/state.ts';
import { idOf, type KubeObject } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { type Finding, finding } from '../../report/finding.ts';
import { readAttachment } from './attachments.ts';
import { STATE_ID, UPGRADE, type UpgradeState } from './state.ts';

// Enough to notice an edit, and too little to confirm a guess at a password.
const DIGEST_DIGITS = 6;
const APPS = { labels: { [APP_KIND]: true } } as const;

/** By id: a digest of its values, and its newest revision with that one's chart. */
const Apps = z.record(z.string(), z.object({ values: z.string(), revision: z.number(), chart: z.string() }));
export type Apps = z.infer<typeof Apps>;

function digestOf(app: KubeObject, { started }: UpgradeState): string {
  return createHmac('sha256', started)
    .update(stringifyJson(valuesOf(app)))
    .digest('hex')
    .slice(0, DIGEST_DIGITS);
}

function historyOf(app: KubeObject) {
  const entries = listAt(app, 'status', 'history').map((entry) => ({
    revision: numberAt(entry, 'version') ?? 0,
    chart: stringAt(entry, 'chartVersion') ?? '',
    config: stringAt(entry, 'configDigest'),
  }));
  return sortBy(entries, ({ revision }) => revision);
}

/** Leaves out those that another release renders: its new chart changes their values, and nobody edits them. */
export async function noteApps(reader: Reader, state: UpgradeState): Promise<Apps> {
  const noted = await reader.collect(HelmRelease, APPS, (app) => {
    const { revision = 0, chart = '' } = historyOf(app).at(-1) ?? {};
    return renderingRelease(app).length
      ? undefined
      : ([idOf(app), { values: digestOf(app, state), revision, chart }] as const);
  });
  return Object.fromEntries(noted);
}

/** Flux's history shows it: the first revision since has the new chart, and a later one has other values. */
function wasEditedLater(app: KubeObject, noted: Apps[string]): boolean {
  const [first, ...later] = historyOf(app).filter(({ revision }) => revision > noted.revision);
  return first !== undefined && first.chart !== noted.chart && later.some(({ config }) => config !== first.config);
}

/** @warning edited-meanwhile An administrator edited an app between its migration and its new chart. */
export async function findEdits(
  reader: Reader,
  state: UpgradeState,
  isWanted: (namespace: string) => boolean,
): Promise<Finding[]> {
  if (!state.parts.apps) return [];
  const { data: apps } = Apps.safeParse(await readAttachment(reader, state, 'apps'));
  if (!apps) throw damaged(`the attachment "apps" of ${STATE_ID}`, UPGRADE);
  const message =
    "its values were edited between the migrations and its new chart. What a migration had moved by then, such as a cluster's nodeGroups, keeps the old values: make the edit again in its new place";
  return reader.collect(HelmRelease, APPS, (app) => {
    const noted = isWanted(app.metadata.namespace ?? '') ? apps[idOf(app)] : undefined;
    const isEdited = noted && noted.values !== digestOf(app, state) && !wasEditedLater(app, noted);
    return isEdited ? finding('edited-meanwhile', app, message) : undefined;
  });
}
