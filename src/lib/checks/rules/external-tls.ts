import { valueAt } from '../../base/json.ts';
import { valuesOf } from '../../cozystack/platform.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { judged, warn } from '../check.ts';
import { releaseRule } from './rule.ts';

function judge(app: KubeObject) {
  const values = valuesOf(app);
  if (valueAt(values, 'external') !== true || valueAt(values, 'tls', 'enabled') != null) return undefined;
  return warn('tls-on', app, 'is external and leaves tls.enabled unset, so v1.5 turns TLS on');
}

export const externalTls = releaseRule({
  id: 'external-tls',
  releases: ['v1.5.0'],
  async run(context) {
    const apps = await context.apps('Kafka', 'NATS', 'Qdrant');
    return judged(apps.map(judge), 'no Kafka, NATS or Qdrant app switches to TLS', {
      'tls-on': "Its clients will need the app's CA. To put that off, set `tls.enabled: false` in its values.",
    });
  },
});
