// What `extension wait` asks of the API server in the middle of an upgrade, when every tenant's releases are blocked.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { range } from '../src/lib/base/collections.ts';
import { record, release, snapshot, waiting } from '../test/extension/objects.ts';
import { eventually } from '../test/support/eventually.ts';

const IDLE_SECONDS = 20;
const ROOT = 'cozy-cilium/cilium';

export async function measureWait(sandbox, { tenants, latencyMs }) {
  const places = range(0, tenants).flatMap((tenant) => range(0, 5).map((n) => `tenant-${tenant}/app-${n}`));
  const history = (place) => ({ history: [snapshot(place.split('/')[1], 1)] });
  await sandbox.reset([release(ROOT, { ready: 'UpgradeFailed' }), record(ROOT, 1)]);
  await pLimit(8).map(places, (place) =>
    sandbox.store.create(waiting(place, [ROOT], { status: history(place) }), record(place, 1)),
  );

  const { proxy } = sandbox;
  proxy.clear();
  proxy.latencyMs = latencyMs;
  const running = sandbox.cozy('extension wait --timeout 1h');
  await eventually('the first reading', () => proxy.requests.some(({ url }) => url.includes('watch=true')), 600);
  const first = proxy.requests.length;
  await sleep(IDLE_SECONDS * 1000);
  const idle = proxy.requests.length - first;
  await pLimit(8).map([ROOT, ...places], (place) =>
    sandbox.store.patch(`HelmRelease ${place}`, { status: release(place).status }),
  );
  await running;
  return {
    releases: places.length,
    first,
    idle,
    idleSeconds: IDLE_SECONDS,
    rest: proxy.requests.length - first - idle,
  };
}
