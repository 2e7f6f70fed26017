// The freeze: an admission policy under which Cozystack's API cannot write tenants' HelmReleases. An edit between an
// app's migration and its new chart would be lost, and would lift a hold. Flux and administrators still write.
import { createHash } from 'node:crypto';
import { range } from '../base/collections.ts';
import { HelmRelease } from '../cozystack/kinds.ts';
import { APP_KIND, PLATFORM_NAMESPACE, ROOT_TENANT } from '../cozystack/platform.ts';
import { defineKind } from '../kube/kinds.ts';
import { annotationOf, groupOf, type KubeObject } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { BOOKKEEPING } from '../operation/change.ts';

export const ValidatingAdmissionPolicy = defineKind(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicy',
  'validatingadmissionpolicies',
);
const ValidatingAdmissionPolicyBinding = defineKind(
  'admissionregistration.k8s.io/v1',
  'ValidatingAdmissionPolicyBinding',
);

/** The ID of its check, which `--skip` also takes for doing without it. */
export const FREEZE = 'freeze';
const FREEZE_REF = { name: 'kubectl-cozy-freeze' } as const;
/** A dry run that puts the freeze's `probeOf` into this annotation is refused, whoever sends it. */
export const PROBE = 'kubectl-cozy/freeze-probe';

const COZYSTACK_API = `system:serviceaccount:${PLATFORM_NAMESPACE}:cozystack-api`;
const FROZEN = 'kubectl-cozy/frozen';
const ALL = 'all';
/** An expression may have 100,000 characters, and a name 63. */
const NAMES_AN_EXPRESSION = 1000;

export interface Freeze {
  /** The release that is coming. */
  to: string;
  /** `all` takes in those that are yet to be made. */
  tenants: typeof ALL | readonly string[];
  /** Upstream's migration scripts edit apps through Cozystack's API too. */
  deletesOnly: boolean;
}

/** Tells this edition of the policy from the one before. */
export function probeOf({ to, tenants, deletesOnly }: Freeze): string {
  const edition = createHash('sha256').update(JSON.stringify([to, tenants, deletesOnly]));
  return `freeze-${edition.digest('hex').slice(0, 12)}`;
}

function testsForFrozen({ tenants }: Freeze): string[] {
  if (tenants === ALL) return ["request.namespace.startsWith('tenant-')"];
  return range(0, Math.ceil(tenants.length / NAMES_AN_EXPRESSION)).map((part) => {
    const names = tenants.slice(part * NAMES_AN_EXPRESSION, (part + 1) * NAMES_AN_EXPRESSION);
    return `variables.tenants.exists(tenant, tenant in ${JSON.stringify(names)})`;
  });
}

// A Tenant app lies in its parent's namespace, and is frozen with the tenant that it made too.
const VARIABLES = {
  release: "request.operation == 'DELETE' ? oldObject.metadata : object.metadata",
  isTenantApp: `variables.release.?labels[?'${APP_KIND}'].orValue('') == 'Tenant' && variables.release.name.startsWith('tenant-')`,
  prefix: `request.namespace == '${ROOT_TENANT}' ? 'tenant' : request.namespace`,
  tenants:
    "[request.namespace] + (variables.isTenantApp ? [variables.prefix + variables.release.name.substring(size('tenant'))] : [])",
};

export function policyOf(freeze: Freeze): KubeObject {
  const { to, tenants, deletesOnly } = freeze;
  const { apiVersion, kind } = ValidatingAdmissionPolicy;
  const isTenant = `request.userInfo.username == '${COZYSTACK_API}'`;
  const isProbe = `request.dryRun && request.operation == 'UPDATE' && object.metadata.?annotations[?'${PROBE}'].orValue('') == '${probeOf(freeze)}'`;
  const isRefused = deletesOnly ? `${isTenant} && request.operation == 'DELETE'` : isTenant;
  const message = `The platform is being upgraded to Cozystack ${to}, so this tenant's apps cannot be ${deletesOnly ? 'deleted' : 'created, edited or deleted'} just now. Try again later.`;
  return {
    apiVersion,
    kind,
    metadata: { ...FREEZE_REF, labels: BOOKKEEPING, annotations: { [FROZEN]: String(tenants) } },
    spec: {
      failurePolicy: 'Fail',
      // With the server's defaults, so that an unchanged policy is no change.
      matchConstraints: {
        resourceRules: [
          {
            apiGroups: [groupOf(HelmRelease)],
            apiVersions: ['*'],
            resources: [HelmRelease.plural],
            operations: ['CREATE', 'UPDATE', 'DELETE'],
            scope: '*',
          },
        ],
      },
      matchConditions: [{ name: 'cozystack-api', expression: `${isTenant} || (${isProbe})` }],
      variables: Object.entries(VARIABLES).map(([name, expression]) => ({ name, expression })),
      validations: [
        ...testsForFrozen(freeze).map((isFrozen) => ({
          expression: `!(${isRefused} && ${isFrozen})`,
          reason: 'Forbidden',
          message,
        })),
        { expression: isTenant, reason: 'Forbidden', message: probeOf(freeze) },
      ],
    },
  };
}

export const BINDING: KubeObject = {
  apiVersion: ValidatingAdmissionPolicyBinding.apiVersion,
  kind: ValidatingAdmissionPolicyBinding.kind,
  metadata: { ...FREEZE_REF, labels: BOOKKEEPING },
  spec: { policyName: FREEZE_REF.name, validationActions: ['Deny'] },
};

/** Undefined if there is no freeze. */
export async function readFrozen(reader: Reader): Promise<Freeze['tenants'] | undefined> {
  const kinds = [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding];
  const [policy, binding] = await Promise.all(kinds.map((kind) => find(reader, kind, FREEZE_REF)));
  if (!policy || !binding) return undefined;
  const noted = annotationOf(policy, FROZEN) ?? ALL;
  return noted === ALL ? ALL : noted.split(',');
}
