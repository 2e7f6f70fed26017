import assert from 'node:assert/strict';
import { ConfigMap } from '../../src/lib/kube/kinds.ts';
import { watchUntil } from '../../src/lib/kube/watch.ts';
import { connect } from '../support/connect.ts';
import { useSandbox } from '../support/hooks.ts';
import { object } from '../support/objects.ts';

const isWatch = ({ url }) => url.includes('watch=true');
const note = (name, state = 'old') => object('ConfigMap', `shop/${name}`, { labels: { state, kept: 'yes' } });

describe('a wait on watched lists', () => {
  const sandbox = useSandbox();
  const requests = (picks) => sandbox.proxy.requests.filter((one) => /configmaps$/.test(one.line) && picks(one)).length;
  const [lists, watches] = [() => requests((one) => !isWatch(one)), () => requests(isWatch)];

  /** Calls `probe` with each reading, as `name=state` words. */
  async function wait(probe, options = {}) {
    const selection = { namespace: 'shop', labels: { kept: 'yes' }, ...options };
    return watchUntil(await connect(sandbox), { timeoutMs: 50_000, intervalMs: 20 }, async (reader) => {
      const words = await reader.collect(
        ConfigMap,
        selection,
        ({ metadata }) => `${metadata.name}=${metadata.labels.state}`,
      );
      return probe(words.join(' '));
    });
  }

  const change = async () => {
    await sandbox.store.create(note('a', 'new'));
    await sandbox.store.patch('ConfigMap shop/b', { metadata: { labels: { state: 'new' } } });
    await sandbox.store.delete('ConfigMap shop/c');
    await sandbox.store.patch('ConfigMap shop/d', { metadata: { labels: { kept: 'no' } } });
  };

  beforeEach(async () => {
    await sandbox.reset([note('b'), note('c'), note('d')]);
    sandbox.proxy.clear();
  });

  for (const metadataOnly of [false, true]) {
    it(`sees every change of ${metadataOnly ? 'metadata' : 'whole objects'} with no list, and lists once more to be sure`, async () => {
      let [listsSoFar, listsAtChange] = [0, undefined];
      const seen = await wait(
        async (words) => {
          const wasFree = lists() === listsSoFar;
          listsSoFar = lists();
          if (wasFree && listsAtChange === undefined) await change().then(() => (listsAtChange = lists()));
          return words === 'a=new b=new' ? words : undefined;
        },
        { metadataOnly },
      );
      assert.deepEqual([seen, lists()], ['a=new b=new', listsAtChange + 1]);
    });
  }

  it('opens no watch if the first reading ends it', async () => {
    await wait(() => true);
    assert.deepEqual([lists(), watches()], [1, 0]);
  });

  const expired = { type: 'ERROR', object: { kind: 'Status', code: 410, metadata: {} } };
  for (const [what, fault] of [
    ['is forbidden', 403],
    ['is cut', 'reset'],
    ['hangs', 'hang'],
    ['is too old', { status: 200, body: `${JSON.stringify(expired)}\n` }],
    ['is answered by something else', { status: 200, body: '<html>' }],
  ]) {
    it(`lists again when the watch ${what}`, async () => {
      sandbox.proxy.fail(isWatch, fault);
      let changed = false;
      const seen = await wait(async (words) => {
        if (watches() && !changed) await change().then(() => (changed = true));
        return words === 'a=new b=new' ? words : undefined;
      });
      assert.equal(seen, 'a=new b=new');
    });
  }

  it('does not end on what a watch showed if a fresh list shows otherwise', async () => {
    const readings = [];
    let listsSoFar = 0;
    await wait(async (words) => {
      const wasFree = lists() === listsSoFar;
      listsSoFar = lists();
      if (readings.length) return readings.push(words) > 2 || undefined;
      if (!wasFree) return undefined;
      readings.push(words);
      await change();
      return true;
    });
    assert.deepEqual(readings.slice(0, 3), ['b=old c=old d=old', 'a=new b=new', 'a=new b=new']);
  });
});
