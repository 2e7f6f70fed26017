import { stringAt } from '../../base/json.ts';
import { count } from '../../base/words.ts';
import { DataVolume } from '../../cozystack/kinds.ts';
import { PersistentVolumeClaim, StorageClass } from '../../kube/kinds.ts';
import { annotationOf, type KubeObject, phaseOf } from '../../kube/objects.ts';
import { list } from '../../kube/reader.ts';
import { judged, warn } from '../check.ts';
import { describe } from '../kubectl.ts';
import { citing, renderingRelease } from '../../health/status.ts';
import type { PlatformCheck } from './context.ts';

const AT_REST = new Set(['Succeeded', 'WaitForFirstConsumer', 'PendingPopulation', 'UploadReady', 'Paused']);

const pointers = (volume: KubeObject) => ({ related: renderingRelease(volume), kubectl: describe(volume) });

function judgeClaim(claim: KubeObject, classesThatWait: ReadonlySet<string>) {
  if (phaseOf(claim) === 'Lost') return warn('lost', claim, 'has lost its volume', pointers(claim));
  if (phaseOf(claim) !== 'Pending') return undefined;
  const storageClass = stringAt(claim, 'spec', 'storageClassName') ?? '';
  const isWanted = annotationOf(claim, 'volume.kubernetes.io/selected-node') !== undefined;
  if (classesThatWait.has(storageClass) && !isWanted) return undefined;
  const source = storageClass ? `from StorageClass ${storageClass}` : 'and no StorageClass';
  return warn('pending', claim, `has no volume ${source}`, pointers(claim));
}

function judgeDataVolume(volume: KubeObject) {
  const phase = phaseOf(volume);
  if (phase && AT_REST.has(phase)) return undefined;
  const message = citing(volume, 'Running', phase ? `is in phase ${phase}` : 'has not been started');
  return warn('unfinished', volume, message, pointers(volume));
}

export const volumes: PlatformCheck = {
  id: 'volumes',
  async run({ reader }) {
    const [claims, dataVolumes, waiting] = await Promise.all([
      list(reader, PersistentVolumeClaim),
      list(reader, DataVolume),
      reader.collect(StorageClass, {}, (one) =>
        stringAt(one, 'volumeBindingMode') === 'WaitForFirstConsumer' ? one.metadata.name : undefined,
      ),
    ]);
    const classesThatWait = new Set(waiting);
    return judged(
      [...claims.map((claim) => judgeClaim(claim, classesThatWait)), ...dataVolumes.map(judgeDataVolume)],
      `${count(claims.length, 'claim')} and ${count(dataVolumes.length, 'DataVolume')}, none stuck`,
      {
        lost: "A lost claim's PersistentVolume is gone: restore the data from a backup.",
        pending: "A pending claim's events give the cause; `kubectl cozy linstor status` shows the free space.",
        unfinished: 'Let an import finish, or mend its source. Its HelmRelease can be Ready all the same.',
      },
    );
  },
};
