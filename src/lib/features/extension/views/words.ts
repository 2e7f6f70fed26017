// How states, storage and trouble are put, in every extension view.
import { groupBy } from '../../../base/collections.ts';
import { formatDuration } from '../../../base/duration.ts';
import { someOf } from '../../../base/words.ts';
import { type Disagreement, type Extension, STATES } from '../assess.ts';
import type { Cause } from '../roots.ts';
import type { Storage } from '../storage.ts';
import { bad, good, joined, type Text, warn } from '../../../report/text.ts';

/** These may pass by themselves, or are somebody's choice. */
const MILD = new Set<Cause>(['progressing', 'blocked', 'stale', 'suspended', 'terminating', 'disabled']);

export function inToneOf(cause: Cause, text: Text = cause): Text {
  return cause === 'healthy' ? good(text) : MILD.has(cause) ? warn(text) : bad(text);
}

/** `2 failing, 40 healthy`. */
export function tally(extensions: readonly Extension[]): Text {
  const byState = groupBy(extensions, ({ state }) => state);
  return joined(
    STATES.filter((state) => byState.has(state)).map((state) =>
      inToneOf(state, `${byState.get(state)?.length ?? 0} ${state}`),
    ),
  );
}

export function storageText({ type, namespace = '', release = '' }: Storage): string {
  return {
    helm: `Helm release ${release} in ${namespace}`,
    remote: `Helm release ${release} in another cluster, as Flux remembers it`,
    chunked: `OLM's release ${release} in ${namespace}`,
    objectset: "OLM's object sets",
  }[type];
}

export function disagreementText({ field, controller, storage }: Disagreement): string {
  if (field !== 'installed')
    return `the controller says ${field} ${String(controller)}, storage has ${String(storage)}`;
  return controller
    ? 'the controller says installed, storage has nothing'
    : 'the controller says not installed, but it is';
}

function ageText(seconds: number): string {
  if (seconds >= 2 * 86_400) return `${Math.floor(seconds / 86_400)} days`;
  return formatDuration(1000 * (seconds < 600 ? seconds : seconds - (seconds % 60)));
}

/** What is wrong, in one line. The controller's message will not do where it says that all is well. */
export function troubleOf(extension: Extension): string | undefined {
  const { state, error, progressing, message, disagreements, releases = [] } = extension;
  const troubled = releases.filter((release) => release.state !== 'healthy');
  const parts = someOf(
    troubled.map((release) => `${release.id.replace('HelmRelease ', '')} is ${release.state}`),
    3,
  );
  if (state === 'healthy') return undefined;
  if (state === 'unknown' || state === 'degraded') return error ?? parts;
  if (state === 'terminating') return `being deleted${progressing?.error ? `: ${progressing.error}` : ''}`;
  if (state === 'suspended') return 'spec.suspend is set';
  if (state === 'stale') return 'the controller has not seen the present spec';
  if (state === 'inconsistent') {
    if (extension.kind === 'Package') return 'its PackageSource or variant does not exist';
    return disagreements.map(disagreementText).join('; ') || 'storage has nothing installed';
  }
  if (progressing && progressing.status !== 'failed') {
    const age = progressing.ageSeconds === undefined ? '' : ` for ${ageText(progressing.ageSeconds)}`;
    return `revision ${progressing.revision ?? ''} has been ${progressing.status}${age}`;
  }
  if (state !== 'failing') return message ?? 'the controller has said nothing yet';
  if (extension.kind === 'ClusterExtension' && !progressing) return 'OLM reports Available=False';
  return progressing?.error ?? message;
}
