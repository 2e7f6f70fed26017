// What SUC, or the image that it runs, would get wrong.
import { attempt, explain } from '../../../base/errors.ts';
import { recordAt, valueAt } from '../../../base/json.ts';
import { someOf } from '../../../base/words.ts';
import { imageTag } from '../../../cozystack/images.ts';
import { whatHoldsDrain } from '../../../health/drain/index.ts';
import { DrainReading } from '../../../health/drain/reading.ts';
import type { KubeObject, Observed } from '../../../kube/objects.ts';
import type { Reader } from '../../../kube/reader.ts';
import type { Change } from '../../../operation/change.ts';
import { type Finding, finding } from '../../../report/finding.ts';
import { isAbove, isAt, type NodeFacts } from '../../node.ts';
import { ancestorsOf, dependenciesOf } from '../../plan/waves.ts';
import type { Group, RolloutProgress } from '../../progress.ts';
import type { Assignment } from '../executor.ts';
import { HOSTNAME, hostnameOf, imageOf, tagOf, versionOf } from './plans.ts';

/** With another value for any of these, SUC replaces the Jobs that are running. */
const IN_JOB = {
  image: ['upgrade', 'image'],
  tolerations: ['tolerations'],
  account: ['serviceAccountName'],
  drain: ['drain'],
};

/** How `change` would end a Plan's Jobs, if it would. */
function howJobsEnd(change: Change): string | undefined {
  if (change.action !== 'update') return change.action === 'delete' ? 'deleting the Plan' : undefined;
  const fields = Object.entries(IN_JOB).filter(([, path]) => valueAt(change.patch, 'spec', ...path) !== undefined);
  return fields.length ? `changing the Plan's ${fields.map(([name]) => name).join(' and ')}` : undefined;
}

/**
 * `hosts` are those on which a Job of the changed Plan may be running.
 * @blocker in-flight The executor works towards another version, or the change would end its pod in the middle of a
 *   node.
 */
export function jobsEndedBy(change: Change, hosts: readonly string[]): Finding[] {
  const how = howJobsEnd(change);
  const message = `SUC is upgrading ${someOf(hosts, 20)}, and ${how ?? ''} would end that half way; wait until it is done`;
  return how && hosts.length ? [finding('in-flight', change.object, message)] : [];
}

export function k3sDowngrades({ groups, target }: Assignment): Finding[] {
  if (target.distribution !== 'k3s') return [];
  return groups
    .flatMap(({ nodes }) => nodes)
    .filter((node) => node.version?.distribution === 'k3s' && isAbove(node, target))
    .map(({ object, kubelet }) =>
      finding(
        'downgrade',
        object,
        `it runs ${kubelet}, newer than ${target.text}, and k3s-upgrade refuses every downgrade`,
      ),
    );
}

/**
 * SUC lists hostnames as applying, looks there for the node's name, and deletes the Job as out of turn.
 * @blocker hostname SUC hangs on a node whose `kubernetes.io/hostname` is not its name.
 */
export function foreignHostnames({ groups }: RolloutProgress): Finding[] {
  return groups
    .flatMap(({ members }) => members)
    .filter(({ node, state }) => state !== 'done' && state !== 'held' && hostnameOf(node) !== node.name)
    .map(({ node }) => {
      const message = `its label ${HOSTNAME} is ${hostnameOf(node) ?? 'unset'}, not its name, so SUC would hang on it`;
      return finding('hostname', node.object, message);
    });
}

/**
 * SUC limits each Plan alone, so two of them could take etcd's quorum.
 * @blocker servers-at-once SUC: two groups have control-plane or etcd nodes, and neither depends on the other.
 */
export function serversAtOnce({ plan, groups, target }: Assignment): Finding[] {
  const dependencies = dependenciesOf(plan.spec.groups);
  const restarting = groups
    .filter(({ nodes }) => nodes.some((node) => node.server && !isAt(node, target)))
    .map(({ name }) => ({ name, before: ancestorsOf(dependencies, name) }));
  return restarting.flatMap((one) => {
    const rivals = restarting.filter(
      (other) => other !== one && !one.before.has(other.name) && !other.before.has(one.name),
    );
    const names = someOf(rivals.map(({ name }) => name));
    const message = `its servers would restart at the same time as those of ${names}; order these groups with dependsOn`;
    return rivals.length ? [finding('servers-at-once', `Group ${one.name}`, message)] : [];
  });
}

/**
 * SUC adds the version only to an image that has neither tag nor digest.
 * @blocker pinned-image SUC: the image has another version's tag, or a digest kept from the last version.
 */
export function pinnedImage({ target, tuning }: Assignment, group: Group, current: Observed | undefined): Finding[] {
  const image = tuning.image ?? imageOf(current) ?? '';
  const tag = imageTag(image);
  // v1.34.1-k3s10 contains v1.34.1-k3s1.
  const namesTarget =
    tag
      ?.split(tagOf(target.text))
      .slice(1)
      .some((rest) => !/^\d/.test(rest)) ?? true;
  const isOldDigest = !tuning.image && image.includes('@') && versionOf(current) !== target.text;
  const message = `its image ${image} is pinned, so it would not install ${target.text}; pass --image without tag or digest`;
  return namesTarget && !isOldDigest ? [] : [finding('pinned-image', `Group ${group.name}`, message)];
}

export function drains(plan: KubeObject): boolean {
  return recordAt(plan, 'spec', 'drain') !== undefined;
}

/**
 * A drain that cannot end leaves its node cordoned until the Job's deadline, and then failed.
 * @blocker drain-held SUC: a budget, a VM or a pod without a controller would hold a drain up.
 */
export async function readHeldDrains(
  reader: Reader,
  { allow }: Assignment,
  nodes: readonly NodeFacts[],
): Promise<Finding[]> {
  const reading = new DrainReading(reader);
  const read = Promise.all(
    nodes.map(async ({ name }) =>
      (await whatHoldsDrain(reading, name)).map(({ object, message }) =>
        finding('drain-held', object, `${message}; it would hold up the drain of ${name}`),
      ),
    ),
  ).then((found) => found.flat());
  const found = await attempt(read);
  if (found.ok) return found.value;
  const unknown = explain(found.error, 'cannot tell what would hold up a drain');
  // Whoever accepts a held drain need not be able to look for one.
  if (allow.includes('drain-held')) return [finding('drain-held', null, unknown.message)];
  throw unknown;
}
