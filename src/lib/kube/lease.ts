import { numberAt, stringAt } from '../base/json.ts';
import type { KubeObject } from './objects.ts';

export const LEASE_SECONDS = 30;

export function holderOf(lease: KubeObject | undefined): string | undefined {
  return stringAt(lease, 'spec', 'holderIdentity') || undefined;
}

export function renewedAt(lease: KubeObject): number {
  const time = stringAt(lease, 'spec', 'renewTime') ?? stringAt(lease, 'spec', 'acquireTime');
  return Date.parse(time ?? lease.metadata.creationTimestamp ?? '');
}

export function durationMsOf(lease: KubeObject): number {
  return (numberAt(lease, 'spec', 'leaseDurationSeconds') ?? LEASE_SECONDS) * 1000;
}

/** Whether it has a holder whose time has not run out. */
export function isHeld(lease: KubeObject | undefined, now: number): boolean {
  return lease !== undefined && holderOf(lease) !== undefined && !(renewedAt(lease) + durationMsOf(lease) < now);
}
