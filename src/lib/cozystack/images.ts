import { listAt, stringAt } from '../base/json.ts';
import type { KubeObject } from '../kube/objects.ts';

/** What follows `:` in the last path segment, less any digest. A registry's port is no tag. */
export function imageTag(image: string | undefined): string | undefined {
  return /:([^:/]+)$/.exec(image?.split('@')[0] ?? '')?.[1];
}

/** The containers of a Deployment, DaemonSet or Job. */
export function containersOf(workload: KubeObject | undefined): readonly unknown[] {
  return listAt(workload, 'spec', 'template', 'spec', 'containers');
}

export function envOf(container: unknown, name: string): string | undefined {
  const entry = listAt(container, 'env').findLast((variable) => stringAt(variable, 'name') === name);
  return stringAt(entry, 'value') || undefined;
}
