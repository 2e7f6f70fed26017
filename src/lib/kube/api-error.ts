import { Failure } from '../base/errors.ts';
import { listAt, parseJson, stringAt } from '../base/json.ts';
import { shorten } from '../base/words.ts';

/** What a request was for, in the words that RBAC and the operator use. */
export interface Purpose {
  verb: string;
  /** `plural.group`, for a request that RBAC decides by resource. */
  resource?: string;
  /** The verbs that RBAC asks for, where that is not `verb`. */
  permissions?: readonly string[];
  namespace?: string;
  /** `ConfigMap cozy-system/cozystack-version`, or `helmreleases.helm.toolkit.fluxcd.io`. */
  subject: string;
}

/** How a request ended: with a reply that is no success, or with none. */
export interface Rejection {
  status?: number;
  /** `reason` and `details.name` are set only by the API server's own `Status`. */
  reason?: string;
  objectName?: string;
  cause: string;
  /** `details.causes` of that `Status`: each message, by its reason. */
  causes?: ReadonlyMap<string | undefined, string | undefined>;
  /** The request could not be sent with these certificates or credentials. */
  misconfigured?: boolean;
}

export function rejectionOf(status: number, statusText: string, body: string): Rejection {
  const reply = parseJson(body);
  if (stringAt(reply, 'kind') !== 'Status') {
    return { status, cause: `${status} ${statusText}, and the reply is not the API server's own` };
  }
  const reason = stringAt(reply, 'reason');
  const message = stringAt(reply, 'message');
  const detail = message && message !== reason ? `: ${shorten(message, 1000)}` : '';
  return {
    status,
    reason,
    objectName: stringAt(reply, 'details', 'name'),
    cause: `${status} ${reason || statusText}${detail}`,
    causes: new Map(
      listAt(reply, 'details', 'causes').map((one) => [stringAt(one, 'reason'), stringAt(one, 'message')]),
    ),
  };
}

export interface Permission {
  verbs: readonly string[];
  /** `plural.group/subresource`. */
  resource: string;
  namespace: string | undefined;
  /** Of the object, where the request was for one. */
  name?: string;
  /** Who was refused, if the API server says. */
  user?: string;
}

let whereGranted: (permission: Permission) => string | undefined = () => undefined;

/** From now on a refusal by RBAC names the files that grant what was missing. */
export function findRolesWith(find: typeof whereGranted): void {
  whereGranted = find;
}

const BY_AUTHORIZER = /User "(.*)" cannot (\w+) resource|is attempting to grant RBAC permissions/;
const BY_POLICY = /denied (the )?request/;

/** For a 403 to a write. The built-in plugins, such as quotas and pod security, start as the authorizer does. */
export function isAdmissionDenial(cause: string): boolean {
  return BY_POLICY.test(cause) || (!BY_AUTHORIZER.test(cause) && cause.includes('is forbidden: '));
}

/** Why a request got a 403. Only `permission` is mended by one of the plugin's roles. */
export function whyForbidden({ verb }: Purpose, { status, cause }: Rejection) {
  if (status !== 403) return undefined;
  // No read passes admission.
  const isRead = ['get', 'list', 'watch'].includes(verb);
  if (isRead ? BY_POLICY.test(cause) : isAdmissionDenial(cause)) return 'admission';
  return BY_AUTHORIZER.exec(cause)?.[2] === 'impersonate' ? 'impersonation' : 'permission';
}

function afterForbidden(purpose: Purpose, rejection: Rejection) {
  const { verb, permissions = [verb], resource, namespace } = purpose;
  const why = whyForbidden(purpose, rejection);
  if (why === 'admission')
    return "The cluster's admission control refused this, for the reason above. No role changes that.";
  if (why === 'impersonation') return 'Your own user needs the permission to impersonate, or leave out --as.';
  if (!resource) return undefined;
  const [name, user] = [rejection.objectName, BY_AUTHORIZER.exec(rejection.cause)?.[1]];
  const scope = namespace ? `in namespace ${namespace}` : 'cluster-wide';
  const granted = whereGranted({ verbs: permissions, resource, namespace, name, user });
  return `This needs the permission "${permissions.join('" and "')}" on "${resource}" ${scope}.${granted ? ` ${granted}` : ''}`;
}

function nextStep(purpose: Purpose, rejection: Rejection): string | undefined {
  const { status, cause, misconfigured } = rejection;
  if (misconfigured) return "Check the kubeconfig's server, certificate authority and credentials.";
  if (status === 401) return 'Log in again, or check the credentials in the kubeconfig.';
  if (status === 403) return afterForbidden(purpose, rejection);
  if (status === undefined) return 'Check that the API server can be reached, then run the command again.';
  if (cause.includes('failed calling webhook'))
    return 'Start the controller that serves this webhook, then run the command again.';
  if (status === 429 || status >= 500) return 'Run the command again when the API server is well.';
  return undefined;
}

export class ApiError extends Failure {
  readonly status: number | undefined;

  constructor(
    readonly purpose: Purpose,
    readonly rejection: Rejection,
    /** An attempt may have reached the server though its answer never came back. */
    readonly replyLost = false,
  ) {
    super(`cannot ${purpose.verb} ${purpose.subject}: ${rejection.cause}`, { next: nextStep(purpose, rejection) });
    this.status = rejection.status;
  }

  /** A bare 404 also comes from a proxy, a wrong path or a version that is not served. */
  saysAbsent(name: string): boolean {
    return this.status === 404 && this.rejection.reason === 'NotFound' && this.rejection.objectName === name;
  }

  /** The object has changed, gone or appeared since it was read. */
  saysOutdated(name: string): boolean {
    return (this.status === 409 && this.rejection.reason !== undefined) || this.saysAbsent(name);
  }

  get isDenied(): boolean {
    return this.status === 401 || this.status === 403;
  }
}
