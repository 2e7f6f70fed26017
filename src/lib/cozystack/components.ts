import { Deployment } from '../kube/kinds.ts';
import { idFor, type KubeObject } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { HelmRelease } from './kinds.ts';

/** A part of the platform that is installed, such as LINSTOR. */
export interface Component {
  /** Names its Deployment, whether or not that exists. */
  id: string;
  deployment: KubeObject | undefined;
}

/** Undefined if it is not installed. A Deployment that is gone from under its release is damage, not an uninstall. */
export async function findComponent(
  reader: Reader,
  names: { namespace: string; release: string; deployment: string },
): Promise<Component | undefined> {
  const { namespace } = names;
  const ref = { namespace, name: names.deployment };
  const deployment = await find(reader, Deployment, ref);
  const isInstalled = deployment ?? (await find(reader, HelmRelease, { namespace, name: names.release }));
  return isInstalled && { id: idFor(Deployment, ref), deployment };
}
