// Copies a value with all hidden that `declared-reads.ts` does not name.
import { createHmac, randomBytes } from 'node:crypto';
import { memoize } from '../base/collections.ts';
import { CUT_OFF, MASK } from '../base/hidden.ts';
import { isList, isRecord, type JsonObject, mapValues, parseJson, stringAt, stringifyJson } from '../base/json.ts';
import { groupKindOf, type KubeObject } from '../kube/objects.ts';
import { maskObject, maskText } from '../report/mask.ts';
import { DECLARED_READS, type DeclaredPaths } from './declared-reads.ts';

/** A rule that looks into a map can tell that this is none, as it could live. */
const NO_MAP = '(hidden, and no map)';
const HIDDEN_ARGUMENT = '(hidden argument)';
const LABEL_SETS = /^(labels|matchLabels|selector|nodeSelector)$/;
// A snapshot is an input file, and those are nested no deeper than 64.
const DEEPEST = 56;

/** One step of some declared paths. */
interface PathNode {
  keys: Map<string, PathNode>;
  /** Those in brackets, which also name an item of a list. */
  names: Map<string, PathNode>;
  prefixes: Map<string, PathNode>;
  anyDepth?: PathNode;
  repeats?: boolean;
  ends?: 'value' | 'compared' | DeclaredPaths['flags'];
  json?: DeclaredPaths;
}

const newNode = (): PathNode => ({ keys: new Map(), names: new Map(), prefixes: new Map() });

function withoutBraces(path: string): string[] {
  const innermost = /\{([^{}]*)\}/.exec(path);
  if (!innermost) return [path];
  const choices = (innermost[1] ?? '').split(',');
  return [...new Set(choices.flatMap((choice) => withoutBraces(path.replace(innermost[0], choice))))];
}

function nodeAt(root: PathNode, path: string): PathNode {
  let node = root;
  for (const [, bracketed, plain = ''] of path.matchAll(/\[([^\]]+)\]|([^.[]+)/g)) {
    const step = bracketed ?? plain;
    if (step === '**') {
      node = node.anyDepth ??= { ...newNode(), repeats: true };
      continue;
    }
    const [steps, key] = step.endsWith('*')
      ? [node.prefixes, step.slice(0, -1)]
      : [bracketed ? node.names : node.keys, step];
    node = steps.get(key) ?? newNode();
    steps.set(key, node);
  }
  return node;
}

const trees = new WeakMap<DeclaredPaths, PathNode>();

function treeOf(declared: DeclaredPaths): PathNode {
  const known = trees.get(declared);
  if (known) return known;
  const { values = [], compared = [], flags, json } = declared;
  const root = newNode();
  for (const path of compared.flatMap(withoutBraces)) nodeAt(root, path).ends = 'compared';
  for (const path of values.flatMap(withoutBraces)) nodeAt(root, path).ends = 'value';
  for (const path of flags?.at.flatMap(withoutBraces) ?? []) nodeAt(root, path).ends = flags;
  if (json) nodeAt(root, json.at).json = json;
  trees.set(declared, root);
  return root;
}

function stepInto(nodes: readonly PathNode[], key: string): PathNode[] {
  const next: PathNode[] = [];
  const enter = (node: PathNode | undefined) => {
    if (node) next.push(node);
    if (node?.anyDepth) next.push(node.anyDepth);
  };
  for (const node of nodes) {
    enter(node.keys.get(key));
    enter(node.names.get(key));
    for (const [prefix, inner] of node.prefixes) if (key.startsWith(prefix)) enter(inner);
    if (node.repeats) next.push(node);
  }
  return next;
}

const DIGEST_KEY = randomBytes(32);

/** Equal texts have equal digests within one snapshot, and nobody can test a guess. */
export function unguessable(text: string): string {
  return `(hidden:${createHmac('sha256', DIGEST_KEY).update(text).digest('hex').slice(0, 16)})`;
}

/** A flag keeps its name, and whether its value had quotes: a rule reads both. */
function redactArguments(words: readonly unknown[], withValues: RegExp | undefined): unknown[] {
  const flagIn = (word: unknown) => /^--?([a-z][a-z\d-]*)(?:=(.*))?$/s.exec(typeof word === 'string' ? word : '') ?? [];
  return words.map((word, index) => {
    const [flag, name, value] = flagIn(word);
    const [, nameBefore, valueBefore] = flagIn(words[index - 1]);
    const owner = name ?? (valueBefore === undefined ? nameBefore : undefined);
    if (typeof word === 'string' && owner && withValues?.test(owner)) return maskText(word);
    // With one dash it may be `-p` and a password.
    if (!flag?.startsWith('--')) return HIDDEN_ARGUMENT;
    return value ? `--${name ?? ''}=${/["']/.test(value) ? `"${MASK}"` : MASK}` : flag;
  });
}

function redactJson(text: unknown, declared: DeclaredPaths): string {
  const parsed = typeof text === 'string' ? parseJson(text) : undefined;
  return isRecord(parsed) ? stringifyJson(redactValue(parsed, [declared])) : NO_MAP;
}

function redactLeaf(value: unknown, nodes: readonly PathNode[]): unknown {
  if (value === '' || value === MASK || value == null || typeof value === 'boolean') return value;
  const json = nodes.find((node) => node.json)?.json;
  if (json) return redactJson(value, json);
  if (nodes.some(({ ends }) => ends === 'value')) return typeof value === 'string' ? maskText(value) : value;
  if (nodes.some(({ ends }) => ends === 'compared')) return unguessable(`${typeof value} ${value as string}`);
  return nodes.some(({ repeats }) => !repeats) ? NO_MAP : MASK;
}

function redactPart(value: unknown, nodes: readonly PathNode[], keepKeys: boolean, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return redactLeaf(value, nodes);
  if (!nodes.length && !keepKeys) return MASK;
  if (depth > DEEPEST) return CUT_OFF;
  if (isList(value)) {
    const flags = nodes.map(({ ends }) => ends).find((ends) => typeof ends === 'object');
    if (flags) return redactArguments(value, flags.withValues);
    return value.map((item) => {
      const name = stringAt(item, 'name');
      const byName = name === undefined ? [] : nodes.flatMap(({ names }) => names.get(name) ?? []);
      return redactPart(item, byName.length ? [...nodes, ...byName] : nodes, keepKeys, depth + 1);
    });
  }
  return mapValues(value as JsonObject, (inner, key) => {
    const kept = redactPart(inner, stepInto(nodes, key), keepKeys, depth + 1);
    return isRecord(kept) && LABEL_SETS.test(key) ? maskLabels(kept) : kept;
  });
}

/** With digests, so that a selector still finds what it found. */
function maskLabels(labels: JsonObject): unknown {
  return mapValues(labels, (value, key) =>
    typeof value === 'string' && !value.startsWith('(hidden')
      ? maskObject('', { [key]: value }, unguessable)[key]
      : value,
  );
}

/** Unless `keepKeys`, a map or list that no path leads into is hidden as one value. */
export function redactValue(value: unknown, declared: readonly DeclaredPaths[], keepKeys = true): unknown {
  return redactPart(value, declared.map(treeOf), keepKeys, 0);
}

const declaredFor = memoize(
  (object: KubeObject) =>
    DECLARED_READS.filter(
      ({ kinds }) => kinds?.some((one) => one === object.kind || one === groupKindOf(object)) ?? true,
    ),
  groupKindOf,
);

export function redact<T extends KubeObject>(object: T): T {
  return redactValue(
    object,
    declaredFor(object).filter(({ where }) => where?.(object) ?? true),
  ) as T;
}
