// What editors and pasting do to YAML and JSON.
import { InputError } from './text.ts';

// A string comes first, so that the slashes of a URL start no comment. Closing marks are optional to keep this linear.
const STRING_OR_COMMENT = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(?<!:)\/\/.*|(?<!\S)\/\*[^]*?(?:\*\/|$)/g;

/** The parser's own message for these is about something else. */
const PASTING_FAULTS = [
  { form: /^\s*```/, cause: 'it is inside a Markdown code fence; remove the ``` lines' },
  { form: /^ *\u00A0|[:-]\u00A0/, cause: 'it has a no-break space (U+00A0) where a plain space belongs' },
];

/** Blanks the comments that editors allow in JSON, keeping every line where it is. YAML comes back unchanged. */
export function withoutJsonComments(text: string): string {
  if (!/^\s*[{/]/.test(text)) return text;
  const blanked = text.replace(STRING_OR_COMMENT, (found) =>
    found.startsWith('"') ? found : found.replace(/[^\n]+/g, ' '),
  );
  return /^\s*\{\s*"/.test(blanked) && blanked.trimEnd().endsWith('}') ? blanked : text;
}

export function syntaxError(file: string, text: string, line: number, message: string): InputError {
  const source = text.split('\n', line).at(-1) ?? '';
  const known = PASTING_FAULTS.find(({ form }) => form.test(source));
  return new InputError(file, line, `not valid YAML or JSON: ${known?.cause ?? message}`);
}
