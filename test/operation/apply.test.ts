import assert from 'node:assert/strict';
import { applyTasks } from '../../src/lib/operation/apply.ts';
import { create, remove, update } from '../../src/lib/operation/change.ts';
import { planEach, planOf } from '../../src/lib/operation/plan.ts';
import { ConfigMap } from '../../src/lib/kube/kinds.ts';
import { find, list } from '../../src/lib/kube/reader.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';

const ID = 'ConfigMap apps/a';
const counter = (name, count = '1') => object('ConfigMap', `apps/${name}`, { data: { count } });
const copyCount = (map) => ({ changes: update(map, { data: { copy: map.data.count } }, 'copy') });
const removeIfOne = (map) => ({ changes: map.data.count === '1' ? remove(map, 'spent') : [] });

describe('applying a plan', () => {
  const sandbox = useSandbox();
  beforeEach(() => sandbox.reset([counter('a')]));
  const data = async () => (await sandbox.store.get(ID))?.data;

  async function apply(rule, options) {
    const cluster = await connect(sandbox, options);
    const { tasks } = planEach(await list(cluster.reader, ConfigMap, { namespace: 'apps' }), rule);
    return applyTasks(cluster, tasks);
  }

  it('plans again after a conflict, and makes the new change', async () => {
    sandbox.proxy.before(/^PATCH/, () => sandbox.store.patch(ID, { data: { count: '2' } }));
    const [{ state, made }] = await apply(copyCount);
    assert.deepEqual([state, made.length, await data()], ['done', 1, { count: '2', copy: '2' }]);
  });

  it('does not delete an object that has taken the place of the one it saw', async () => {
    sandbox.proxy.before(/^DELETE/, async () => {
      await sandbox.store.delete(ID);
      await sandbox.store.create(counter('a', '2'));
    });
    const [{ state, made }] = await apply(removeIfOne);
    assert.deepEqual([state, made, await data()], ['done', [], { count: '2' }]);
  });

  it('does not bring back an object that has gone', async () => {
    sandbox.proxy.before(/^PATCH/, () => sandbox.store.delete(ID));
    const [{ state, made }] = await apply(copyCount);
    assert.deepEqual([state, made, await data()], ['done', [], undefined]);
  });

  it('counts a write whose reply was lost, once it has read that it happened', async () => {
    sandbox.proxy.fail(/^PATCH/, 'lose-reply', { times: 1 });
    const [{ state, made }] = await apply(copyCount);
    assert.deepEqual([state, made.length, sandbox.proxy.writes.length], ['done', 1, 1]);
  });

  it('creates once when a retry follows a lost reply', async () => {
    sandbox.proxy.fail(/^POST/, 'lose-reply', { times: 1 });
    const cluster = await connect(sandbox, { retries: 1 });
    const wanted = { changes: create(counter('b'), 'new') };
    const replan = async (reader) => ((await find(reader, ConfigMap, { namespace: 'apps', name: 'b' })) ? {} : wanted);
    const [{ state, made }] = await applyTasks(cluster, planOf(wanted, replan).tasks);
    assert.deepEqual([state, made.length], ['done', 1]);
  });

  it('fails for a write that never arrived', async () => {
    sandbox.proxy.fail(/^PATCH/, 'reset');
    const [{ state, made }] = await apply(copyCount);
    assert.deepEqual([state, made, await data()], ['failed', [], { count: '1' }]);
  });

  it('gives up on an object that keeps changing', async () => {
    let count = 1;
    const disturb = () => sandbox.store.patch(ID, { data: { count: String(++count) } });
    sandbox.proxy.before(/^PATCH/, disturb, { times: Infinity });
    const [{ error }] = await apply(copyCount);
    assert.match(error.message, /ConfigMap apps\/a keeps changing/);
  });

  it('refuses a field that the server would drop', async () => {
    const [{ error }] = await apply((map) => ({ changes: update(map, { dat: { a: 'b' } }, 'typo') }));
    assert.match(error.message, /unknown field "dat"/);
  });

  it('starts nothing more after a failure', async () => {
    await sandbox.store.create(counter('b'));
    sandbox.proxy.fail(/^PATCH .*\/a$/, 403);
    const results = await apply(copyCount, { concurrency: 1 });
    assert.deepEqual(
      results.map(({ state }) => state),
      ['failed', 'not-run'],
    );
  });
});
