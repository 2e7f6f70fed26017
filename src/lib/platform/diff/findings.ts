// What a forecast can say of an object, and when it is not sure of that.
import type { CheckFinding } from '../../health/checks/check.ts';

/** Its ID for `--skip` and `--accept`, and in the tenants' notices. */
export const DIFF_CHECK = 'diff';

const VERDICT_OF = {
  'no-chart': 'fail',
  'values-missing': 'fail',
  'values-schema': 'fail',
  'render-failed': 'fail',
  refused: 'fail',
  'not-served': 'fail',
  'data-deleted': 'fail',
  deleted: 'warn',
  'taken-over': 'warn',
  restart: 'warn',
  'machines-replaced': 'warn',
  'may-restart': 'warn',
  'secret-regenerated': 'warn',
} as const;
export type DiffReason = keyof typeof VERDICT_OF;

export const RESTARTS: readonly DiffReason[] = ['restart', 'machines-replaced', 'may-restart'];

/** What may yet prevent a failure. Of those that fit, the first is given. */
const DOUBTS = [
  /**
   * A migration changes the refused object. After `migrations-unseen` (some need a Job, or the release is unknown), any
   * failure.
   */
  'migration',
  /** A kind is not served; or a refused custom object has an undeclared field, or a CRD that changes. */
  'crd',
  /** An object is refused, and the new chart has a `pre-upgrade` Job. */
  'hook',
  /** A render missed an object that another render makes; or a new HelmRelease lacks its `valuesFrom`. */
  'lookup',
  /** The HelmRelease is not Ready already. This never excuses lost data. */
  'failing',
] as const;
export type Doubt = (typeof DOUBTS)[number];

export const DOUBT_TEXTS: Record<Doubt, string> = {
  migration: 'a migration may prevent it',
  crd: 'a new CRD may prevent it',
  hook: 'a hook runs first, and may prevent it',
  lookup: 'another release may first make what it misses',
  failing: 'it is failing already',
};

export interface ChangedField {
  /** A JSON Pointer. */
  path: string;
  /** Only for an image: any other field may hold a secret. */
  from?: string;
  to?: string;
}

export type DiffFinding = CheckFinding<DiffReason> & {
  /** Why a failure is only a warning. */
  unsure: Doubt | null;
  /** For a deletion: why it happens. */
  cause?: string;
  fields?: ChangedField[];
};

/** A finding as one release's forecast makes it. Whether it is sure also depends on the renders of all others. */
export interface DraftFinding {
  reason: DiffReason;
  object: string;
  message: string;
  cause?: string;
  fields?: ChangedField[];
  doubts?: Partial<Record<Doubt, boolean>>;
  /** For a refusal: the object's `groupKindOf`. */
  refusedKind?: string;
  /** For a failed render: what it looked up in vain, by `keyOf`. */
  missed?: readonly string[];
}

export interface Hindsight {
  migrationsUnseen: boolean;
  /** The release's Ready is `False` already. */
  failing: boolean;
  crdChanges(groupKind: string): boolean;
  isCreated(key: string): boolean;
}

export function settle(draft: DraftFinding, hindsight: Hindsight): DiffFinding {
  const { reason, object, message, cause, fields, doubts = {}, refusedKind, missed = [] } = draft;
  const also: Partial<Record<Doubt, boolean>> = {
    migration: hindsight.migrationsUnseen,
    crd: refusedKind !== undefined && hindsight.crdChanges(refusedKind),
    lookup: missed.some((key) => hindsight.isCreated(key)),
    failing: hindsight.failing && reason !== 'data-deleted',
  };
  const unsure = VERDICT_OF[reason] === 'fail' ? DOUBTS.find((doubt) => doubts[doubt] || also[doubt]) : undefined;
  const verdict = unsure ? 'warn' : VERDICT_OF[reason];
  return {
    reason,
    object,
    message,
    verdict,
    unsure: unsure ?? null,
    ...(cause && { cause }),
    ...(fields && { fields }),
  };
}
