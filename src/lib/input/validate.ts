import type * as z from 'zod';
import { sortBy } from '../base/collections.ts';
import type { FieldPath, InputDocument } from './documents.ts';
import { InputError } from './text.ts';

const MOST_PROBLEMS = 20;
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  object: 'a map',
  record: 'a map',
  array: 'a list',
};

export interface Problem {
  path: FieldPath;
  message: string;
}

function typeName(value: unknown): string {
  return value === null ? 'empty' : (TYPE_NAMES[Array.isArray(value) ? 'array' : typeof value] ?? typeof value);
}

function wrongType(expected: string, found: unknown): string {
  if (found === undefined) return 'is required';
  const needsQuotes = expected === 'string' && (typeof found === 'number' || typeof found === 'boolean');
  return `must be ${TYPE_NAMES[expected] ?? expected}, but is ${typeName(found)}${needsQuotes ? '; put it in quotes' : ''}`;
}

function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.map((step) => (typeof step === 'number' ? step : String(step)));
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({ path: [...path, key], message: 'is an unknown field' }));
  }
  return [{ path, message: (issue.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? issue.message }];
}

function formatPath(path: FieldPath): string {
  const steps = path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step));
  return steps.join('') || 'the document';
}

/** One error for all of a document's problems, each with its line and field. */
export function invalidInput(document: InputDocument, problems: readonly Problem[]): InputError {
  const located = problems
    .slice(0, MOST_PROBLEMS)
    .map(({ path, message }) => ({ line: document.lineOf(path), text: `${formatPath(path)} ${message}` }));
  const [first, ...others] = sortBy(located, ({ line }) => line);
  const details = others.map(({ line, text }) => (line ? `line ${line}: ${text}` : text));
  if (problems.length > MOST_PROBLEMS) details.push(`and ${problems.length - MOST_PROBLEMS} more`);
  return new InputError(document.file, first?.line, first?.text ?? 'it is not valid', details);
}

/** A schema's own messages follow the field's path, so they read like "must be a DNS label". */
export function validate<T>(document: InputDocument, schema: z.ZodType<T>): T {
  const result = schema.safeParse(document.value, {
    error(issue) {
      if (issue.code === 'invalid_type') return wrongType(issue.expected, issue.input);
      if (issue.code === 'invalid_value') return `must be ${issue.values.map(String).join(' or ')}`;
      return undefined;
    },
  });
  if (!result.success) throw invalidInput(document, result.error.issues.flatMap(problemsOf));
  return result.data;
}
