import { listAt, recordAt, stringAt, stringsAt } from '../base/json.ts';
import { type KubeObject, labelOf } from './objects.ts';

function meets(pod: KubeObject, expression: unknown): boolean {
  const value = labelOf(pod, stringAt(expression, 'key') ?? '');
  const isListed = value !== undefined && stringsAt(expression, 'values').includes(value);
  switch (stringAt(expression, 'operator')) {
    case 'In':
      return isListed;
    case 'NotIn':
      return !isListed;
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

/** Whether the `spec.selector` of `owner` takes `pod`. An empty one takes its whole namespace, a missing one nothing. */
export function selects(owner: KubeObject, pod: KubeObject): boolean {
  const selector = recordAt(owner, 'spec', 'selector');
  return (
    selector !== undefined &&
    owner.metadata.namespace === pod.metadata.namespace &&
    Object.entries(recordAt(selector, 'matchLabels') ?? {}).every(([key, value]) => labelOf(pod, key) === value) &&
    listAt(selector, 'matchExpressions').every((expression) => meets(pod, expression))
  );
}
