import { Failure } from '../base/errors.ts';
import { idOf, type KubeObject } from '../kube/objects.ts';

/** A blocker, warning or finding. The message does not repeat the object: they are printed side by side. */
export interface Finding {
  reason: string;
  object: string | null;
  message: string;
  /** Lines to paste that the message speaks of. */
  commands?: readonly string[];
}

export function finding(reason: string, object: KubeObject | string | null, message: string): Finding {
  return { reason, object: object === null || typeof object === 'string' ? object : idOf(object), message };
}

export function describeFinding({ object, message }: Finding): string {
  return object ? `${object}: ${message}` : message;
}

/** How every command that writes ends when its plan has blockers. */
export function refusal(blockers: readonly Finding[], next = 'Clear these, then run the command again.'): Failure {
  const details = blockers.map((blocker) => `${describeFinding(blocker)} (${blocker.reason})`);
  const commands = blockers.flatMap((blocker) => blocker.commands ?? []);
  return new Failure('the plan is refused, so nothing was changed', { details, next, commands });
}
