// What the installer has asked Cozystack's operator for. These are wishes: nothing here says that a release runs.
import semverValid from 'semver/functions/valid.js';
import { HiddenValue } from '../base/hidden.ts';
import { stringAt, stringsAt } from '../base/json.ts';
import { Deployment } from '../kube/kinds.ts';
import type { KubeObject, Observed } from '../kube/objects.ts';
import { find, type Reader } from '../kube/reader.ts';
import { type Finding, finding } from '../report/finding.ts';
import { containersOf, envOf, imageTag } from './images.ts';
import { tagOf } from './releases.ts';

/** The Deployment, and its container. */
export const OPERATOR = 'cozystack-operator';

export interface OperatorRequest {
  image: string | undefined;
  /** `COZYSTACK_VERSION`, which the installer sets from v1.6 on. */
  version: string | undefined;
  /** The tag of the requested release. */
  release: string | undefined;
  sourceUrl: string | undefined;
  /** What its repository's `spec.ref` is to be. */
  ref: Readonly<Record<string, string>>;
  /** The identity of the release. Undefined for a source that is named by tag or branch. */
  digest: string | undefined;
}

export function readOperator(reader: Reader, namespace: string): Promise<Observed | undefined> {
  return find(reader, Deployment, { namespace, name: OPERATOR });
}

export function operatorContainer(operator: KubeObject | undefined): unknown {
  return containersOf(operator).find((each) => stringAt(each, 'name') === OPERATOR);
}

/** As Go reads flags: one dash or two, the value after `=` or in the next word, and the last one wins. */
export function flagOf(container: unknown, flag: string): string | undefined {
  const words = [...stringsAt(container, 'command'), ...stringsAt(container, 'args')];
  const values = words.flatMap((word, index) => {
    const [, name, value] = /^--?([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    return name === flag ? [value ?? words[index + 1]] : [];
  });
  if (/^"?\(hidden/.test(values.at(-1) ?? '')) throw new HiddenValue(`the value of --${flag}`);
  return values.at(-1) || undefined;
}

/** `key=value` pairs, joined by commas. */
export function parseRef(text = ''): OperatorRequest['ref'] {
  const pairs = text.split(',').flatMap((pair) => {
    const [, key, value] = /^\s*([^=]+?)\s*=\s*(.+?)\s*$/.exec(pair) ?? [];
    return key && value ? [[key, value] as const] : [];
  });
  return Object.fromEntries(pairs);
}

export function requestOf(operator: KubeObject | undefined): OperatorRequest {
  const container = operatorContainer(operator);
  const image = stringAt(container, 'image');
  const version = envOf(container, 'COZYSTACK_VERSION');
  const ref = parseRef(flagOf(container, 'platform-source-ref'));
  const sourceUrl = flagOf(container, 'platform-source-url');
  return { image, version, release: version ?? imageTag(image), sourceUrl, ref, digest: ref.digest };
}

/** A release's images often keep the tag of its last candidate. A tag that is no version names no release. */
export function releaseNamedBy(tag: string | undefined): string | undefined {
  return tag !== undefined && semverValid(tag) ? tagOf(tag).replace(/-rc\.\d+$/, '') : undefined;
}

/**
 * The installer chart moves the variable even when the user's values pin the old image and source.
 * @blocker version-mismatch The operator's `COZYSTACK_VERSION` and image tag name different releases.
 */
export function versionMismatch(operator: KubeObject): Finding | undefined {
  const { image, version } = requestOf(operator);
  const [asked, running] = [version, imageTag(image)].map(releaseNamedBy);
  if (!asked || !running || asked === running) return undefined;
  const message = `COZYSTACK_VERSION asks for ${version ?? ''}, but its image is that of ${imageTag(image) ?? ''}; look for an image and a source that the installer's values pin`;
  return finding('version-mismatch', operator, message);
}
