// The marks by which Helm decides whether an object is a release's to change, and to delete.
import { annotationOf, hasLabels, type KubeObject } from '../kube/objects.ts';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
/** With this annotation Helm leaves an object alone when the chart stops rendering it. */
export const KEEP = { 'helm.sh/resource-policy': 'keep' } as const;
export const HELM_MANAGED = { 'app.kubernetes.io/managed-by': 'Helm' } as const;

export function ownerOf(object: KubeObject): string | undefined {
  return annotationOf(object, RELEASE_NAME) || undefined;
}

export function isKept(object: KubeObject): boolean {
  return annotationOf(object, 'helm.sh/resource-policy') === 'keep';
}

export function isHelmManaged(object: KubeObject): boolean {
  return hasLabels(object, HELM_MANAGED);
}
