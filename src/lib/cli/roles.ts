// Which of the files under deploy/rbac grant a permission. They are read only after a refusal, so they cannot disagree.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { once } from '../base/collections.ts';
import { listAt, stringAt, stringsAt } from '../base/json.ts';
import { parseDocuments } from '../input/documents.ts';
import type { Permission } from '../kube/api-error.ts';

const FOLDER = 'deploy/rbac';

/** A rule for every group counts only in a grant or the command's `own` role: another's is too much to hand out. */
function grants(role: unknown, { verbs, resource, namespace, name = '' }: Permission, own: boolean): boolean {
  const [, plural = '', group = '', subresource = ''] = /^([^./]+)\.?([^/]*)(\/.+)?$/.exec(resource) ?? [];
  const has = (rule: unknown, field: string, value: string) =>
    stringsAt(rule, field).some((listed) => listed === value || (listed === '*' && (own || field !== 'apiGroups')));
  const covers = (rule: unknown) =>
    has(rule, 'apiGroups', group) &&
    has(rule, 'resources', plural + subresource) &&
    (!stringsAt(rule, 'resourceNames').length || has(rule, 'resourceNames', name));
  const allows = (verb: string) => (rule: unknown) => has(rule, 'verbs', verb) && covers(rule);
  const reaches = stringAt(role, 'kind') === 'ClusterRole' || stringAt(role, 'metadata', 'namespace') === namespace;
  return reaches && verbs.every((verb) => listAt(role, 'rules').some(allows(verb)));
}

/** `accounts` are how the names of the files start that suit the command, the best first: `read`, `migrate`. */
export function roleFinder(root: string, accounts: readonly string[]): (permission: Permission) => string[] {
  const folder = path.join(root, FOLDER);
  const files = once(() =>
    (existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [])
      .filter((name) => name.endsWith('.yaml'))
      .sort()
      .map((name) => ({ name, objects: parseDocuments(name, readFileSync(path.join(folder, name), 'utf8')) })),
  );
  const isOwn = (name: string) => ['grants', ...accounts.slice(0, 1)].some((start) => name.startsWith(start));
  return (permission) => {
    const granting = files()
      .filter(({ name, objects }) => objects.some(({ value }) => grants(value, permission, isOwn(name))))
      .map(({ name }) => path.posix.join(FOLDER, ...name.split(path.sep)));
    // An account's own role before its grants.
    const suited = accounts.flatMap((account) =>
      [FOLDER, `${FOLDER}/grants`].map((place) => granting.filter((file) => file.startsWith(`${place}/${account}`))),
    );
    // The grant for snapshots allows every list, which is never the least that another command needs.
    return suited.find(({ length }) => length) ?? granting.filter((file) => !file.endsWith('/snapshot.yaml'));
  };
}
