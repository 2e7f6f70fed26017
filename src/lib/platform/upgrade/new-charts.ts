// What the new release's own charts say. The cluster learns that only once they are let in, which is too late, so they
// are pulled from the registry: for the check `diff`, and for the migrations' image and target.
import { once } from '../../base/collections.ts';
import { type Attempt, attempt, Failure } from '../../base/errors.ts';
import { isList } from '../../base/json.ts';
import { type CheckFinding, defineCheck, incomplete, judged, skipped, warn } from '../../health/checks/check.ts';
import { type CheckResult, runChecks } from '../../health/checks/run.ts';
import { Renderer } from '../../helm/render.ts';
import type { Reader } from '../../kube/reader.ts';
import type { Run } from '../../operation/operation.ts';
import { type Finding, finding, Refusal } from '../../report/finding.ts';
import type { Reporter } from '../../report/reporter.ts';
import { type Diff, forecast, restartingTenants, unknownCauses } from '../diff/diff.ts';
import { DIFF_CHECK, type DiffFinding, DOUBT_TEXTS } from '../diff/findings.ts';
import type { Packages } from '../diff/packages.ts';
import { presentPackages, pullPackages, sourceIn } from '../diff/pull.ts';
import { DIFF_REASONS } from '../diff/reasons.ts';
import { readAttachment } from './attachments.ts';
import { requireOperator } from './installer/installer.ts';
import { type OperatorSpec, operatorSpecOf } from './operator-spec.ts';
import type { UpgradeRequest } from './request.ts';
import type { Migrator, UpgradeState } from './state.ts';

export type NewPackages = () => Promise<Attempt<Packages>>;

/** Where someone else changes the installer, the digest is not known yet, and the tag stands in. */
export function newPackages(
  { cluster, to }: UpgradeRequest,
  before: OperatorSpec,
  spec: OperatorSpec | undefined,
): NewPackages {
  const source = sourceIn({ url: spec?.url ?? before.url, secret: spec?.secret ?? before.secret, ref: spec?.ref }, to);
  return once(() => attempt(pullPackages(cluster, source)));
}

export interface DiffOutcome {
  result: CheckResult;
  /** The ids of the releases with a failure that a migration may prevent. */
  unsure: string[];
  /** Undefined if there is no forecast. */
  restartingTenants: number | undefined;
}

function gateFindingOf(one: DiffFinding, migrator: Migrator): CheckFinding<DiffFinding['reason']> {
  const { reason, object, verdict, message, unsure } = one;
  // The hook migrates once the charts are in, so no later look could still save the data.
  if (reason === 'data-deleted' && unsure === 'migration' && migrator === 'hook') {
    const wayOut = 'A migration may prevent it: with --migrations plugin they run first, and this is judged again';
    return { reason, object, verdict: 'fail', message: `${message}. ${wayOut}` };
  }
  return { reason, object, verdict, message: unsure ? `${message} (unsure: ${DOUBT_TEXTS[unsure]})` : message };
}

function findingsIn({ to, warnings, releases }: Diff, migrator: Migrator): CheckFinding<keyof typeof DIFF_REASONS>[] {
  const unseen = warnings.filter(({ reason }) => reason === 'migrations-unseen');
  return [
    ...unseen.map(({ message }) => warn('migrations-unseen', `Release ${to}`, message)),
    ...releases.flatMap(({ findings }) => findings).map((one) => gateFindingOf(one, migrator)),
  ];
}

/** Without `packages`, the installer is refused, and nothing says where they are. */
export async function checkDiff(
  request: UpgradeRequest,
  packages: NewPackages | undefined,
  migrator: Migrator,
  reporter: Reporter,
  only?: (release: string) => boolean,
): Promise<DiffOutcome> {
  const { cluster, helm, to, table, skipBlocked } = request;
  let diff: Diff | undefined;
  const check = defineCheck<{ reader: Reader }, keyof typeof DIFF_REASONS>({
    id: DIFF_CHECK,
    reasons: DIFF_REASONS,
    async run() {
      if (!packages) return skipped('the installer is refused');
      reporter.progress(`Pulling the packages of ${to}`);
      const pulled = await packages();
      if (!pulled.ok) {
        const message = `its packages cannot be had, so nothing says what its charts will do: ${pulled.error.message}`;
        return judged([warn('no-packages', `Release ${to}`, message)], '');
      }
      const oldPackages = await presentPackages(cluster, reporter);
      const asked = { to, table, skipBlocked, packages: pulled.value, oldPackages, tries: true, only };
      diff = await Renderer.during(cluster, helm.folder(), (renderer) => forecast(cluster, renderer, asked, reporter));
      const causes = unknownCauses(diff).map((message) => new Failure(message));
      return incomplete(judged(findingsIn(diff, migrator), 'the new charts break, delete and restart nothing'), causes);
    },
  });
  const [result] = (await runChecks([check], cluster, request.checks)).checks as [CheckResult];
  const doubted = diff?.releases.filter(({ findings }) => findings.some(({ unsure }) => unsure === 'migration')) ?? [];
  return {
    result,
    unsure: doubted.map(({ release }) => release),
    restartingTenants: diff && restartingTenants(diff).length,
  };
}

/** Judges again, just before the charts are let in, what only a migration could prevent. Gives whether there was any such. */
export async function recheckDiff(run: Run, request: UpgradeRequest, state: UpgradeState): Promise<boolean> {
  const isDue = state.parts.unsure && !state.letInEarly;
  if (!isDue || request.checks.skip.has(DIFF_CHECK)) return false;
  const noted = await readAttachment(run.reader, state, 'unsure');
  const unsure = new Set(isList(noted) ? noted : []);
  const packages = newPackages(request, state.before, operatorSpecOf(await requireOperator(run.reader)));
  // The migrations may have brought kinds, or taken some away.
  request.cluster.reader.rediscover();
  const { result } = await checkDiff(request, packages, state.migrations, run.reporter, (release) =>
    unsure.has(release),
  );
  run.reporter.endProgress();
  for (const unseen of result.findings.filter(({ reason }) => reason === 'no-packages')) run.warn(unseen);
  const blockers: Finding[] = [
    ...(result.verdict === 'unknown' ? [finding('unknown', null, result.summary)] : []),
    ...result.findings.filter(({ verdict, accepted }) => verdict === 'fail' && !accepted),
  ];
  if (!blockers.length) return true;
  throw new Refusal(
    `the new charts do not pass${state.migrations === 'plugin' ? ' on the migrated cluster' : ''}, so they were not let in`,
    blockers.map((blocker) => ({ ...blocker, check: DIFF_CHECK })),
    { next: 'Mend these, list them in a file for --accept, or pass --skip diff.' },
  );
}
