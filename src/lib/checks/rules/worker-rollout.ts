import { judged, warn } from '../check.ts';
import { releaseRule } from './rule.ts';

const ROLLOUT = 'Tell the tenants, and leave room in their quotas for the new workers.';
const STORAGE_CLASSES =
  'Also, and this cannot be seen from here: in each tenant cluster, delete hand-made StorageClasses that share a name with a LINSTOR class, usually `replicated`.';

export const workerRollout = releaseRule({
  id: 'worker-rollout',
  releases: ['v1.4.0', 'v1.6.0'],
  async run(context, path) {
    const apps = await context.apps('Kubernetes');
    const findings = apps.map((app) => warn('workers-replaced', app, 'the upgrade replaces all of its workers'));
    return judged(findings, 'no tenant clusters', {
      'workers-replaced': path.crosses('v1.6.0') ? `${ROLLOUT} ${STORAGE_CLASSES}` : ROLLOUT,
    });
  },
});
