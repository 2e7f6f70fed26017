import assert from 'node:assert/strict';
import fc from 'fast-check';
import { daemon, K3S, member, NEW, OLD, plan, pool, STATUS, SUC_ACCOUNT, sucPlan, VERSION } from './objects.ts';
import { preview } from './preview.ts';

/** Any order of groups without a cycle, any nodes in them or in none, and any luck for each attempt at a node. */
const worlds = fc.record({
  needs: fc.array(fc.array(fc.nat(), { maxLength: 3 }), { minLength: 1, maxLength: 5 }),
  nodes: fc.array(fc.record({ home: fc.nat(), upToDate: fc.boolean() }), { minLength: 1, maxLength: 12, size: 'max' }),
  luck: fc.infiniteStream(fc.constantFrom('done', 'done', 'done', 'slow', 'lies')),
  withCrd: fc.boolean(),
});

function groupsOf(needs) {
  // The names run against the order, so that sorting by name cannot pass for sorting by wave.
  const name = (index) => `g${9 - index}`;
  return Object.fromEntries(
    needs.map((picks, index) => [
      name(index),
      pool(name(index), ...(index ? picks.map((pick) => name(pick % index)) : [])),
    ]),
  );
}

function ancestors(groups, name) {
  return (groups[name]?.dependsOn ?? []).flatMap((need) => [need, ...ancestors(groups, need)]);
}

// Each executor is played from its objects alone, without the code under test.
const EXECUTORS = {
  'kube-upgrade': {
    suffix: '',
    plan,
    handedOver: async (cluster, node) => node.metadata.annotations?.[VERSION] === NEW,
    saysDone: async (cluster, node) => node.metadata.annotations?.[STATUS] === 'completed',
    finish: (cluster, node, version) => cluster.patch(`Node ${node.metadata.name}`, daemon.completes(version)),
  },
  suc: {
    suffix: K3S,
    plan: sucPlan,
    handedOver: async (cluster, node) =>
      Boolean(await cluster.get(`Plan system-upgrade/night-${node.metadata.labels.pool}`)),
    saysDone: async (cluster, node) =>
      !(await EXECUTORS.suc.handedOver(cluster, node)) || Object.values(node.metadata.labels).includes('hash'),
    async finish(cluster, { metadata }, kubeletVersion) {
      const name = `night-${metadata.labels.pool}`;
      await cluster.patch(`Plan system-upgrade/${name}`, {
        status: { latestVersion: `${NEW}-k3s1`, latestHash: 'hash' },
      });
      const labels = { [`plan.upgrade.cattle.io/${name}`]: 'hash' };
      await cluster.patch(`Node ${metadata.name}`, { metadata: { labels }, status: { nodeInfo: { kubeletVersion } } });
    },
  },
};

async function play(executor, { needs, nodes, luck, withCrd }) {
  const [old, target] = [OLD + executor.suffix, NEW + executor.suffix];
  const groups = groupsOf(needs);
  const homes = [...Object.keys(groups), 'none'];
  const given = nodes.map(({ home, upToDate }, index) =>
    member(`n${index}`, homes[home % homes.length], { version: upToDate ? target : old }),
  );
  const cluster = preview([SUC_ACCOUNT, ...given], 'Plan', ...(withCrd ? ['KubeUpgradePlan'] : []));
  const file = executor.plan({ groups });
  const handed = new Set();
  const isDone = async (node) => node.status.nodeInfo.kubeletVersion === target && executor.saysDone(cluster, node);
  const isComplete = async (all, name) => {
    const members = all.filter(({ metadata }) => metadata.labels.pool === name);
    return members.length > 0 && (await Promise.all(members.map(isDone))).every(Boolean);
  };

  for (let round = 0; round < 4 + needs.length; round++) {
    await cluster.pass(file);
    assert.deepEqual(await cluster.pass(file), [], 'a second pass writes');

    const all = await cluster.list('Node');
    for (const node of all) {
      const { name, labels } = node.metadata;
      if (!(await executor.handedOver(cluster, node))) continue;
      assert.notEqual(labels.pool, 'none', `${name} is in no group`);
      for (const need of handed.has(name) ? [] : ancestors(groups, labels.pool)) {
        assert.ok(await isComplete(all, need), `${name} was handed over before ${need} was complete`);
      }
      handed.add(name);
    }
    for (const node of all.filter(({ metadata }) => handed.has(metadata.name))) {
      const fate = round < 3 ? luck.next().value : 'done';
      if (fate !== 'slow' && !(await isDone(node)))
        await executor.finish(cluster, node, fate === 'done' ? target : old);
    }
  }

  const hasNoEmptyGroup = Object.keys(groups).every((name) =>
    given.some(({ metadata }) => metadata.labels.pool === name),
  );
  const isAllUpgraded = (await cluster.list('Node')).every(({ status }) => status.nodeInfo.kubeletVersion === target);
  if (hasNoEmptyGroup) assert.ok((await cluster.look()).finished, 'a sound plan does not finish');
  else if (!isAllUpgraded)
    assert.ok(!(await cluster.look()).finished, 'a plan with an empty group has left nodes behind');
}

describe('upgrade: for any groups and nodes', () => {
  for (const [name, executor] of Object.entries(EXECUTORS)) {
    it(`${name} hands no node over early, writes nothing in a second pass, and finishes only a sound plan`, () =>
      fc.assert(
        fc.asyncProperty(worlds, (world) => play(executor, world)),
        { numRuns: 40 },
      ));
  }
});
