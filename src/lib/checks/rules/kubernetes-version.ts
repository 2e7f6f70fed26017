import { Failure } from '../../base/errors.ts';
import { fail, judged } from '../check.ts';
import { isBelow } from './kubernetes-minor.ts';
import { releaseRule } from './rule.ts';

export const kubernetesVersion = releaseRule({
  id: 'kubernetes-version',
  releases: ['v1.5.0'],
  async run({ cluster }) {
    const version = await cluster.reader.serverVersion();
    const tooOld = isBelow(version, 33);
    if (tooOld === undefined) throw new Failure(`the API server reports "${version}", which is no version`);
    const finding = fail('too-old', `Kubernetes ${version}`, 'from v1.5, Cozystack needs Kubernetes 1.33 or later');
    return judged(tooOld ? [finding] : [], `Kubernetes ${version} is 1.33 or later`, {
      'too-old': 'Upgrade Kubernetes first, one minor version at a time: see `kubectl cozy upgrade plan --help`.',
    });
  },
});
