// The one reader of input files: YAML or JSON as people save them, with the line of every value.
import {
  Composer,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
} from 'yaml';
import type { CST, Document, Node } from 'yaml';
import { unique } from '../base/collections.ts';
import { messageOf } from '../base/errors.ts';
import { isList, stringAt, valueAt } from '../base/json.ts';
import { someOf } from '../base/words.ts';
import { syntaxError, withoutJsonComments } from './syntax.ts';
import { displayName, InputError, MAX_BYTES, readText } from './text.ts';

const MAX_DEPTH = 64;
const TOO_DEEP = `it is nested deeper than ${MAX_DEPTH} levels`;

export type FieldPath = readonly (string | number)[];

export interface InputDocument {
  file: string;
  value: unknown;
  /** The line of the field at `path`, or of the nearest one above it that is there; 0 if the document has no lines. */
  lineOf(path: FieldPath): number;
}

export interface ReadOptions {
  /** kubectl lets the last of a kubeconfig's repeated keys win. */
  allowRepeatedKeys?: boolean;
}

/** Parses token by token, so that runaway nesting is refused where it starts. */
function* tokensOf(file: string, text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw new InputError(file, lines.lineStarts.length, TOO_DEEP);
  }
  yield* parser.end();
}

interface Extent {
  bytes: number;
  depth: number;
}

/** Refuses repeated keys, and aliases that would expand too far, in one pass that expands nothing. */
function inspect(root: unknown, refuse: (node: Node, cause: string) => never, options: ReadOptions): Extent {
  const anchors = new Map<string, Extent | 'open'>();

  function checkKeys(keys: readonly unknown[]): void {
    const seen = new Set<string>();
    for (const key of keys.filter(isScalar)) {
      const name = String(key.value);
      if (seen.has(name) && key.source !== '<<') refuse(key, `the key "${name}" is repeated`);
      seen.add(name);
    }
  }

  function measure(node: unknown): Extent {
    if (!isNode(node)) return { bytes: 0, depth: 0 };
    if (isAlias(node)) {
      const target =
        anchors.get(node.source) ?? refuse(node, `the alias *${node.source} has no anchor; quote a literal *`);
      return target === 'open' ? refuse(node, `the alias *${node.source} refers to itself`) : target;
    }
    // YAML reads a bare ! as an empty text, which as a label value means nearly the opposite of "!".
    if (isScalar(node) && node.tag === '!' && !node.source) refuse(node, 'a bare ! is a YAML tag; quote a literal !');
    if (node.anchor) anchors.set(node.anchor, 'open');
    const extent = { bytes: isScalar(node) ? (node.source?.length ?? 0) + 1 : 2, depth: 0 };
    if (isCollection(node)) {
      extent.depth = 1;
      if (isMap(node) && !options.allowRepeatedKeys) checkKeys(node.items.map(({ key }) => key));
      for (const child of node.items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item]))) {
        const inner = measure(child);
        extent.bytes += inner.bytes;
        extent.depth = Math.max(extent.depth, inner.depth + 1);
      }
    }
    if (extent.bytes > MAX_BYTES) refuse(node, 'its aliases expand past 32 MiB');
    if (extent.depth > MAX_DEPTH) refuse(node, TOO_DEEP);
    if (node.anchor) anchors.set(node.anchor, extent);
    return extent;
  }

  return measure(root);
}

function offsetOf(document: Document, path: FieldPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    const place: unknown = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(place)) break;
    offset = place.range?.[0] ?? offset;
    node = pair ? pair.value : place;
  }
  return offset;
}

function valueOf(file: string, document: Document, line: number): unknown {
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch (error) {
    // Such as a merge key whose value is no map.
    throw new InputError(file, line, `the document that starts here is not valid YAML: ${messageOf(error)}`);
  }
}

/** The items of `kubectl get -o yaml` output, each as a document of its own. */
function unwrapList(document: InputDocument): InputDocument[] {
  const items = valueAt(document.value, 'items');
  if (!isList(items) || !stringAt(document.value, 'kind')?.endsWith('List')) return [document];
  return items.map((value, index) => ({
    file: document.file,
    value,
    lineOf: (path) => document.lineOf(['items', index, ...path]),
  }));
}

/** Every document in `text` that is not empty. */
export function parseDocuments(file: string, text: string, options: ReadOptions = {}): InputDocument[] {
  const lines = new LineCounter();
  const lineAt = (offset: number) => lines.linePos(offset).line;
  const refuse = (node: Node, cause: string): never => {
    throw new InputError(file, lineAt(node.range?.[0] ?? 0), cause);
  };
  // The library's own check of keys takes quadratic time.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  const documents: InputDocument[] = [];
  let bytes = 0;
  for (const document of composer.compose(tokensOf(file, withoutJsonComments(text), lines))) {
    const [error] = document.errors;
    if (error) throw syntaxError(file, text, lineAt(error.pos[0]), error.message);
    bytes += inspect(document.contents, refuse, options).bytes;
    if (bytes > MAX_BYTES) throw new InputError(file, undefined, 'its aliases expand past 32 MiB');
    const value = valueOf(file, document, lineAt(offsetOf(document, [])));
    if (value != null) documents.push({ file, value, lineOf: (path) => lineAt(offsetOf(document, path)) });
  }
  return documents.flatMap(unwrapList);
}

export async function readDocuments(file: string, options?: ReadOptions): Promise<InputDocument[]> {
  return parseDocuments(displayName(file), await readText(file), options);
}

/** The one document that `isWanted`; others may stand beside it. `what` names it in errors, as in "release table". */
export function onlyDocument(
  file: string,
  documents: readonly InputDocument[],
  what: string,
  isWanted: (value: unknown) => boolean = () => true,
): InputDocument {
  const [first, second] = documents.filter(({ value }) => isWanted(value));
  if (!first) {
    const kinds = unique(documents.flatMap(({ value }) => stringAt(value, 'kind') ?? [])).map((kind) => `"${kind}"`);
    const instead = kinds.length ? `, only the kind ${someOf(kinds)}` : '';
    const cause = documents.length ? `it holds no ${what}${instead}` : `it is empty, so it holds no ${what}`;
    throw new InputError(displayName(file), documents[0]?.lineOf(['kind']), cause);
  }
  if (second) {
    throw new InputError(second.file, second.lineOf([]), `a second ${what}; the first is at line ${first.lineOf([])}`);
  }
  return first;
}
