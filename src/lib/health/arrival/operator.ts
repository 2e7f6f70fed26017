import { attempt } from '../../base/errors.ts';
import { numberAt, recordAt } from '../../base/json.ts';
import { whyCannotStart } from '../../cozystack/hook.ts';
import { OPERATOR, versionMismatch } from '../../cozystack/operator.ts';
import { PLATFORM_NAMESPACE } from '../../cozystack/platform.ts';
import { Deployment, Pod } from '../../kube/kinds.ts';
import { conditionOf, idFor, type KubeObject, type Labels } from '../../kube/objects.ts';
import { list, type Reader } from '../../kube/reader.ts';
import { hasObservedGeneration } from '../source.ts';
import { citing } from '../status.ts';
import { awaited, failed, type Pending } from './layer.ts';

/** After v1.6.2 the old pod stays until the new one runs, so being available is not enough. */
function whyNotRolledOut(operator: KubeObject): string | undefined {
  const counted = (field: string) => numberAt(operator, 'status', field) ?? 0;
  const wanted = numberAt(operator, 'spec', 'replicas') ?? 1;
  if (!wanted) return 'it is scaled to 0';
  if (!hasObservedGeneration(operator)) return 'Kubernetes has not yet seen its latest change';
  if (counted('updatedReplicas') < wanted) return 'its new pod has not been made yet';
  if (counted('replicas') > counted('updatedReplicas')) return 'its old pod is still there';
  return counted('availableReplicas') < wanted ? 'its pod is not running yet' : undefined;
}

/** Only sharpens the message, so the pods may be unreadable. */
async function whyNoPodStarts(reader: Reader, operator: KubeObject): Promise<string | undefined> {
  const labels = recordAt(operator, 'spec', 'selector', 'matchLabels') as Labels | undefined;
  const pods = labels && (await attempt(list(reader, Pod, { namespace: PLATFORM_NAMESPACE, labels })));
  for (const pod of pods?.ok ? pods.value : []) {
    const cause = whyCannotStart(pod);
    if (cause) return `its pod ${pod.metadata.name} cannot start (${cause})`;
  }
  return undefined;
}

export async function judgeOperator(reader: Reader, operator: KubeObject | undefined): Promise<Pending | undefined> {
  if (!operator)
    return failed('missing', idFor(Deployment, { namespace: PLATFORM_NAMESPACE, name: OPERATOR }), 'it does not exist');
  const mismatch = versionMismatch(operator);
  if (mismatch) return failed(mismatch.reason, operator, mismatch.message);
  const state = whyNotRolledOut(operator);
  if (!state) return undefined;
  if (!hasObservedGeneration(operator)) return awaited('rolling-out', operator, state);
  const cause = await whyNoPodStarts(reader, operator);
  if (cause) return failed('cannot-start', operator, cause);
  return conditionOf(operator, 'Progressing')?.status === 'False'
    ? failed('cannot-start', operator, citing(operator, 'Progressing', state))
    : awaited('rolling-out', operator, state);
}
