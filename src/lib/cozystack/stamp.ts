// The version stamp: migration N takes it from N to N+1.
import { stringAt } from '../base/json.ts';
import { ConfigMap } from '../kube/kinds.ts';
import type { Observed, Ref } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';

/** Puts an object under the platform's deletion guard. */
export const NO_DELETE = { 'platform.cozystack.io/no-delete': 'true' } as const;

export type Stamp =
  | { state: 'valid'; version: number; object: Observed }
  | { state: 'invalid'; version: null; object: Observed }
  | { state: 'missing'; version: null; object?: undefined };

export function stampRef(namespace: string): Ref {
  return { namespace, name: 'cozystack-version' };
}

/** A stamp or a target as it is stored: decimal digits and nothing else. */
export function parseVersionNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^[0-9]+$/.test(text) ? Number(text) : undefined;
}

export async function readStamp(reader: Reader, namespace: string): Promise<Stamp> {
  const object = await find(reader, ConfigMap, stampRef(namespace));
  if (!object) return { state: 'missing', version: null };
  const version = parseVersionNumber(stringAt(object, 'data', 'version'));
  return version === undefined ? { state: 'invalid', version: null, object } : { state: 'valid', version, object };
}
