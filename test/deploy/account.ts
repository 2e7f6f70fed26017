// Acts as one of the service accounts of deploy/rbac, with a token that the API server has issued.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { eventually } from '../support/eventually.ts';
import { ROOT } from '../support/sandbox.ts';

export const manifestFile = (name) => path.join(ROOT, 'deploy', `${name}.yaml`);
export const objectsIn = (file) => parseAllDocuments(readFileSync(file, 'utf8')).map((document) => document.toJS());

const describe = ({ verb, group, resource }) => `${verb} ${resource}${group ? ` (${group})` : ''}`;

export function permissionsOf({ metadata: { namespace }, rules = [] }) {
  return rules.flatMap(({ apiGroups: [group], resources, verbs, resourceNames: [name] = [] }) =>
    resources.flatMap((resource) => verbs.map((verb) => ({ verb, group, resource, namespace, name }))),
  );
}

/** What RBAC is asked about a request; nothing for discovery. */
function askedBy(line) {
  // RBAC is asked about the real write that follows a trial, too.
  if (line.startsWith('TRY ')) return [];
  const [, method, group = '', rest] = /^(\w+) \/(?:api|apis\/([^/]+))\/[^/]+\/(.+)$/.exec(line) ?? [];
  if (!rest) return [];
  const [plural, name, subresource] = rest.replace(/^namespaces\/[^/]+\//, '').split('/');
  const verb = { GET: name ? 'get' : 'list', POST: 'create' }[method] ?? method.toLowerCase();
  return describe({ verb, group, resource: subresource ? `${plural}/${subresource}` : plural });
}

export class Account {
  /** The permissions of the account's own file, then those of each grant. */
  #granted = [];

  constructor(sandbox, name) {
    this.sandbox = sandbox;
    this.name = name;
  }

  /** Applies deploy/rbac/NAME.yaml, and signs in as its account. */
  static async of(sandbox, name) {
    const account = new Account(sandbox, name);
    await account.#apply([`rbac/${name}`]);
    return account;
  }

  grant(...names) {
    return this.#apply(names.map((name) => `rbac/grants/${name}`));
  }

  cozy(command, { exit, env } = {}) {
    return this.sandbox.cozy(command, { exit, env: { KUBECONFIG: this.kubeconfig, ...env } });
  }

  async may({ resource: full, ...rest }) {
    const [resource, subresource] = full.split('/');
    const { status } = await this.sandbox.plane.request(
      'POST',
      '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      { spec: { resourceAttributes: { resource, subresource, ...rest } } },
      { authorization: `Bearer ${this.token}` },
    );
    return status.allowed;
  }

  /** What was granted and has not been used. A `get` of what may be written is for reading again after a conflict. */
  unused({ onlyGrants = false } = {}) {
    const used = new Set(this.sandbox.proxy.lines.flatMap(askedBy));
    const all = this.#granted.slice(onlyGrants ? 1 : 0).flat();
    const granted = new Set(all.map(describe));
    const isForConflicts = (each) => each.verb === 'get' && granted.has(describe({ ...each, verb: 'patch' }));
    // A wait watches whatever it has listed, but only from its second reading on.
    const isUsed = (each) => used.has(describe(each.verb === 'watch' ? { ...each, verb: 'list' } : each));
    const needless = all.filter((each) => !isUsed(each) && !isForConflicts(each));
    return [...new Set(needless.map(describe))].sort();
  }

  async #apply(names) {
    const files = names.map(manifestFile);
    await this.sandbox.kubectl(['create', '--validate=strict', ...files.flatMap((file) => ['-f', file])]);
    if (!this.token) await this.#signIn();
    const added = files.flatMap(objectsIn).flatMap(permissionsOf);
    // The authoriser learns of new roles a moment later.
    await eventually('the roles to take effect', async () =>
      (await Promise.all(added.map((each) => this.may(each)))).every(Boolean),
    );
    this.#granted.push(added);
  }

  async #signIn() {
    const { plane, proxy } = this.sandbox;
    const url = `/api/v1/namespaces/cozy-system/serviceaccounts/kubectl-cozy-${this.name}/token`;
    this.token = (await plane.request('POST', url, { spec: {} })).status.token;
    this.kubeconfig = plane.writeKubeconfig(this.name, { port: proxy.port, user: { token: this.token } });
  }
}
