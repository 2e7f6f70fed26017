import { judged, warn } from '../check.ts';
import { releaseRule } from './rule.ts';

export const bucketUsers = releaseRule({
  id: 'bucket-users',
  releases: ['v1.1.0'],
  async run(context) {
    const apps = await context.apps('Bucket');
    const findings = apps.map((app) => warn('credentials-removed', app, 'loses its implicit BucketAccess in v1.1'));
    return judged(findings, 'no Bucket apps', {
      'credentials-removed': 'After the upgrade, declare `users` in each Bucket and give its clients the new keys.',
    });
  },
});
