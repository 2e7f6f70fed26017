// What the cluster keeps of an upgrade.
import * as z from 'zod';
import { isRecord, type JsonObject, parseJson } from '../../base/json.ts';
import { underWayIn, UPGRADE_STATE } from '../../job/places.ts';
import { StoredState, type StateFormat } from '../../job/state.ts';
import { kubectl } from '../../kube/command-lines.ts';
import { ConfigMap } from '../../kube/kinds.ts';
import { idFor } from '../../kube/objects.ts';
import { OperatorSpec } from './operator-spec.ts';
import { STAGES } from './stages.ts';
import { Wave } from './waves.ts';

const DETAILS = 'details.json';
export const STATE_ID = idFor(ConfigMap, UPGRADE_STATE);

const map = z.custom<JsonObject>(isRecord);

const texts = z.record(z.string(), z.string());
const KeptObject = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ namespace: z.string().optional(), name: z.string(), labels: texts, annotations: texts }),
});
export type KeptObject = z.infer<typeof KeptObject>;

const Installer = z.discriminatedUnion('way', [
  z.object({
    way: z.literal('helm'),
    release: z.string(),
    namespace: z.string(),
    /** The one that was deployed before the upgrade. */
    revision: z.int(),
    chart: z.string().optional(),
    chartDigest: z.string().optional(),
    /** `--values` was given. They may be secret, so they must be given again. */
    hasValues: z.boolean(),
    /** Noted before a rollback, and put back after it (`installer/kept-objects.ts`). */
    kept: z.array(KeptObject).optional(),
  }),
  z.object({ way: z.literal('manifest'), wish: OperatorSpec }),
  z.object({ way: z.literal('manual') }),
]);
export type InstallerState = z.infer<typeof Installer>;

const State = z.object({
  from: z.string(),
  to: z.string(),
  /** The stage that is running or comes next. Those before `release` are judged again by every run. */
  stage: z.enum([...STAGES, 'abort']),
  started: z.string(),
  /** `off`: the platform's values switch migrations off. */
  migrations: z.enum(['plugin', 'hook', 'off']),
  /** The stamp before the upgrade, and where the plugin is to take it. */
  stamp: z.int().nullable(),
  target: z.int().optional(),
  /** For delegated slots. */
  image: z.string().optional(),
  skip: z.array(z.string()),
  installer: Installer,
  /** What the operator asked for, and the `spec.ref` of the packages, before the upgrade. */
  before: OperatorSpec,
  packages: map.nullable(),
  /** The UID of the last upgrade's hook Job. */
  oldHook: z.string().optional(),
  /** The platform release once it was held (`migrate/starting-point.ts`). */
  held: map.optional(),
  /** The records of the runs that migrated, oldest first. */
  operations: z.array(z.string()),
  /** Those of them whose migrations `--abort` has taken back, and which have left `operations`. */
  undone: z.array(z.string()).optional(),
  /** The migration that ended the way back. */
  irreversible: z.string().optional(),
  /** Something else let the new charts in before the migrations were done. That ends the way back too. */
  letInEarly: z.boolean().optional(),
  /** For the migrations that are planned again before `release`. */
  skipBlocked: z.boolean().optional(),
  /** The ids of the releases that were suspended when the baseline was taken. Version 1 does not have them. */
  suspended: z.array(z.string()).optional(),
  /** Noted before the freeze is made, and taken back once it is gone. */
  mayBeFrozen: z.boolean().optional(),
  /** The ids of the releases that are held because a migration changes what they render. */
  renderers: z.array(z.string()).optional(),
  /** Without them all charts come at once. */
  waves: z.array(Wave).optional(),
  soakMs: z.number().optional(),
  /** The ids of the apps that `--max-broken` let the rollout pass. */
  broken: z.array(z.string()).optional(),
  /** How many ConfigMaps each attachment has. */
  parts: z.object({ baseline: z.int(), apps: z.int().optional(), unsure: z.int().optional() }),
});
export type UpgradeState = z.infer<typeof State>;
/** Who runs the migrations. */
export type Migrator = UpgradeState['migrations'];

export type StoredUpgrade = StoredState<UpgradeState>;

export const UPGRADE: StateFormat<UpgradeState> = {
  ref: UPGRADE_STATE,
  subject: 'the upgrade',
  // Version 2 has the freeze, the holds and the waves, which a plugin that reads only 1 would leave in place for good.
  version: 2,
  parse(data) {
    const details = parseJson(data(DETAILS) ?? '');
    const value = State.safeParse({ ...(isRecord(details) && details), ...underWayIn(data) }).data;
    return { version: data('version'), value };
  },
  print: ({ from, to, stage, started, ...details }) => ({
    version: '2',
    from,
    to,
    stage,
    started,
    [DETAILS]: JSON.stringify(details),
  }),
  ifDamaged: () => ({
    next: 'Delete the state, and finish the upgrade by the steps that "platform status" then gives. Leave the platform release suspended.',
    commands: [kubectl(`delete configmap ${UPGRADE_STATE.name} -n ${UPGRADE_STATE.namespace}`)],
  }),
};
