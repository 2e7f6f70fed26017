// The v1.7 FoundationDB chart takes a line, `version`, in place of `cluster.version`, and would put a 7.4 cluster without
// one on 7.3. Three other charts stop reading `images`, which is only noted.
import { isRecord, type JsonObject, stringAt, stringifyJson, valueAt } from '../../base/json.ts';
import { count, shorten } from '../../base/words.ts';
import { FOUNDATIONDB_PINS } from '../../cozystack/app-values.ts';
import { HelmRelease } from '../../cozystack/kinds.ts';
import { APP_KIND, valuesOf } from '../../cozystack/platform.ts';
import { stampRef } from '../../cozystack/stamp.ts';
import { ConfigMap } from '../../kube/kinds.ts';
import { type KubeObject, labelOf, type Observed, placeOf } from '../../kube/objects.ts';
import type { Reader } from '../../kube/reader.ts';
import { update } from '../../operation/change.ts';
import { type Decision, joinPlans, type Plan, planEach } from '../../operation/plan.ts';
import { finding } from '../../report/finding.ts';
import type { Migration } from '../migration.ts';
import { CLUSTER_CHART, POOL_CHART } from './clusters.ts';
import { hasMalformedValues, planAll, planOne, setValues, usesChart, warning } from './common.ts';
import { bytewise, thenRecord, thoseThatFit } from './record.ts';

const KINDS = [
  { kind: 'FoundationDB', chart: 'foundationdb', artifact: 'cozystack-foundationdb-application-default-foundationdb' },
  { kind: 'OpenSearch', chart: 'opensearch', artifact: 'cozystack-opensearch-application-default-opensearch' },
  { kind: 'KubernetesNodes', chart: 'kubernetes-nodes', artifact: POOL_CHART },
  { kind: 'Kubernetes', chart: 'kubernetes', artifact: CLUSTER_CHART },
];

export interface Note {
  /** In upstream's form, for the record. */
  entry: string;
  /** For the operator. */
  meaning: string;
}

export interface VersionReview {
  /** The value `version` to set on a FoundationDB. */
  line?: string;
  /** Its `cluster.version`, if that is of a line which v1.7 cannot manage. */
  tooOld?: string;
  /** The same before and after `line` is set. */
  notes: Note[];
}

const noted = (entry: string, meaning: string): VersionReview => ({ notes: [{ entry, meaning }] });

function lineOf(version: unknown): string | undefined {
  const line = typeof version === 'string' ? /^(\d+\.\d+)\.\d+$/.exec(version)?.[1] : undefined;
  return line && `v${line}`;
}

function isTooOld(version: unknown): version is string {
  const [major = Infinity, minor = 0] = lineOf(version)?.slice(1).split('.').map(Number) ?? [];
  return major < 7 || (major === 7 && minor < 3);
}

function reviewLine(chosen: string | undefined, running: unknown): VersionReview {
  const line = chosen || lineOf(running);
  const pin = FOUNDATIONDB_PINS.get(line ?? '');
  const known = [...FOUNDATIONDB_PINS.keys()].join(' or ');
  if (chosen && !pin) return noted(`version:${chosen}`, `the new chart refuses a version other than ${known}`);
  if (running === undefined || (chosen && typeof running !== 'string')) return { notes: [] };
  const entry = `cluster.version:${typeof running === 'string' ? running : stringifyJson(running)}`;
  if (!pin)
    return noted(entry, `its cluster.version is not of line ${known}, so no version is set for it; correct that`);
  const meaning =
    lineOf(running) === line
      ? `the platform now chooses the patch, and moves the cluster to ${pin}, even if that is lower`
      : 'its version and cluster.version name different lines, and the new chart refuses that';
  return { line: chosen ? undefined : line, ...(running === pin ? { notes: [] } : noted(`${entry}->${pin}`, meaning)) };
}

function reviewFoundationDb(release: KubeObject): VersionReview {
  if (hasMalformedValues(release))
    return noted('values-not-an-object', 'its values are no map, so no version is set for it');
  const values = valuesOf(release);
  const running = valueAt(values, 'cluster', 'version') ?? undefined;
  return { ...reviewLine(stringAt(values, 'version'), running), tooOld: isTooOld(running) ? running : undefined };
}

function imageNotes({ images }: JsonObject): Note[] {
  const entry = Object.entries(isRecord(images) ? images : {})
    .sort(([a], [b]) => bytewise(a, b))
    .flatMap(([key, image]) => (typeof image === 'string' && image ? `images.${key}:${image}` : []))
    .join(';');
  return entry ? [{ entry, meaning: "the new chart ignores its images, and runs the platform's own" }] : [];
}

function reviewVersions(release: KubeObject): VersionReview {
  const kind = KINDS.find(
    ({ kind, chart, artifact }) =>
      labelOf(release, APP_KIND) === kind ||
      (release.metadata.name.startsWith(`${chart}-`) && usesChart(release, artifact, chart)),
  )?.kind;
  if (!kind) return { notes: [] };
  if (kind === 'FoundationDB') return reviewFoundationDb(release);
  const values = valuesOf(release);
  const notes = imageNotes(values);
  if (kind === 'OpenSearch' && values.version === null)
    notes.push({ entry: 'version:null', meaning: 'the new chart refuses a version of null; set or remove it' });
  return { notes };
}

const RECORD = 'cozystack.io/migration-60-needs-attention';
// All of an object's annotations may take 256 KiB.
const MOST_BYTES = 200 * 1024;
const LONGEST_NOTE_SHOWN = 500;

function decide(release: Observed, refuses: boolean): Decision {
  const { line, tooOld, notes } = reviewVersions(release);
  const stranded = `it runs FoundationDB ${tooOld ?? ''}, which the v1.7 operator can neither manage nor upgrade`;
  const remedy = 'move it to 7.3 first, through cluster.version, or pass --skip-blocked';
  return {
    // `cluster.version` stays: the old chart renders the release once more, and would fall back to 7.3.63 without it.
    changes: line ? setValues(release, { version: line }, 'stay on the line that it runs') : [],
    warnings: notes.map(({ entry, meaning }) =>
      finding('needs-attention', release, `${tooOld ? stranded : meaning} (${shorten(entry, LONGEST_NOTE_SHOWN)})`),
    ),
    blockers: tooOld && refuses ? [finding('migration', release, `${stranded}; ${remedy}`)] : [],
  };
}

function readConcerned(reader: Reader): Promise<Observed[]> {
  return reader.collect(HelmRelease, {}, (release) => {
    const { line, notes } = reviewVersions(release);
    return line || notes.length ? release : undefined;
  });
}

async function planRecord(reader: Reader, namespace: string, releases: readonly Observed[]): Promise<Plan> {
  const entries = releases
    .toSorted((a, b) => bytewise(placeOf(a.metadata), placeOf(b.metadata)))
    .flatMap((release) => reviewVersions(release).notes.map(({ entry }) => `${placeOf(release.metadata)}=${entry}`));
  if (!entries.length) return joinPlans([]);
  // Each has a comma after it, but for the last.
  const kept = thoseThatFit(entries, MOST_BYTES + 1, 1);
  const leftOut = entries.length - kept.length;
  return planOne(reader, ConfigMap, stampRef(namespace), (stamp) => ({
    changes: update(stamp, { metadata: { annotations: { [RECORD]: kept.join(',') } } }, 'list what needs attention'),
    ...(leftOut > 0 &&
      warning('record-cut', stamp, `${RECORD} has no room for the last ${count(leftOut, 'entry', 'entries')}`)),
  }));
}

export default {
  async plan({ reader, namespace, skipBlocked }) {
    const releases = await readConcerned(reader);
    return thenRecord(
      [planEach(releases, (release) => decide(release, !skipBlocked))],
      await planRecord(reader, namespace, releases),
      async (live) => planRecord(live, namespace, await readConcerned(live)),
    );
  },
  planRepair: ({ reader }) =>
    planAll(reader, HelmRelease, (release) => (reviewVersions(release).line ? decide(release, false) : {})),
} satisfies Migration;
