// Parses YAML token by token, so that runaway nesting or size is refused where it starts.
import { type CST, Lexer, Parser } from 'yaml';
import { startsLikeJson } from './json-text.ts';
import { MAX_DEPTH, memoryForParsing, TOO_DEEP } from './limits.ts';
import { InputError, lineAt } from './text.ts';

// Estimated bytes of heap, for the library's two trees and the value. It builds a quoted string letter by letter.
const COST = { lexeme: 170, item: 600, document: 4000, line: 200, quotedLetter: 40 };
// Some ten MiB of ordinary YAML, and several seconds.
const MOST_MEMORY = 1024 * 2 ** 20;
const WORTH_A_DRY_RUN = 2 ** 19;

function costOf(lexeme: string): number {
  if (lexeme.length === 1) return '[{,-?'.includes(lexeme) ? COST.item : COST.lexeme;
  if (lexeme === '---' || lexeme === '...') return COST.document;
  if (lexeme.startsWith('"') || lexeme.includes("''")) return COST.lexeme + lexeme.length * COST.quotedLetter;
  let cost = COST.lexeme + lexeme.length;
  for (let at = lexeme.indexOf('\n'); at >= 0; at = lexeme.indexOf('\n', at + 1)) cost += COST.line;
  return cost;
}

function tooLarge(file: string, text: string): InputError {
  return startsLikeJson(text)
    ? new InputError(file, undefined, 'it is not valid JSON (was it cut short?), and too large to read as YAML')
    : new InputError(file, undefined, 'it is too large to read as YAML; as JSON it may have up to 32 MiB');
}

function* parse(file: string, text: string, room: number, keep: boolean): Generator<CST.Token> {
  const parser = new Parser();
  let spent = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if ((spent += costOf(lexeme)) > room) throw tooLarge(file, text);
    const { offset } = parser;
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > MAX_DEPTH + 2) throw new InputError(file, lineAt(text, offset), TOO_DEEP);
    const top = parser.stack.at(-1);
    // The parser looks back at two items at most.
    if (!keep && top && 'items' in top && top.items.length > 16) top.items.splice(0, 12);
  }
  yield* parser.end();
}

/** A large text is first parsed without keeping anything, so that refusing it takes no memory. */
export function tokensOf(file: string, text: string): Iterable<CST.Token> {
  const room = Math.min(memoryForParsing(), MOST_MEMORY);
  if (text.length > WORTH_A_DRY_RUN) {
    for (const token of parse(file, text, room, false)) if (token.type === 'error') break;
  }
  return parse(file, text, room, true);
}
