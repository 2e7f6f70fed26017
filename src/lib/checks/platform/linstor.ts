import { count } from '../../base/words.ts';
import { linstorIn } from '../../features/linstor/controller.ts';
import { readStatus } from '../../features/linstor/status.ts';
import { fail, incomplete, judged } from '../check.ts';
import { findController, WITHOUT_LINSTOR } from '../linstor-controller.ts';
import type { PlatformCheck } from './context.ts';

export const linstor: PlatformCheck = {
  id: 'linstor',
  async run({ cluster, reader }) {
    const controller = await findController(reader);
    if (!controller) return WITHOUT_LINSTOR;
    // Not through the shared reader: the endpoint must be looked up afresh before each exec.
    const { causes, failures, replicas } = await readStatus(linstorIn(cluster));
    const finding = fail('unhealthy', controller, causes.join('; '), { kubectl: 'cozy linstor status' });
    const conclusion = judged(
      causes.length ? [finding] : [],
      `online, ${count(replicas?.total ?? 0, 'replica')} sound`,
      {
        unhealthy:
          'An upgrade restarts the satellites. Mend the storage first, then run `kubectl cozy linstor wait-ready --synced`.',
      },
    );
    return incomplete(conclusion, failures);
  },
};
