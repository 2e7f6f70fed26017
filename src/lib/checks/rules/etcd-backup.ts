import { valueAt } from '../../base/json.ts';
import { valuesOf } from '../../cozystack/platform.ts';
import { judged, warn } from '../check.ts';
import { releaseRule } from './rule.ts';

export const etcdBackup = releaseRule({
  id: 'etcd-backup',
  releases: ['v1.6.0'],
  async run(context) {
    const findings = (await context.apps('Etcd'))
      .filter((app) => valueAt(valuesOf(app), 'backup', 'enabled') === true)
      .map((app) => warn('backups-stop', app, 'has backup.enabled, and those backups stop with v1.6'));
    return judged(findings, 'no Etcd app schedules its own backups', {
      'backups-stop': 'Move each to a BackupClass.',
    });
  },
});
