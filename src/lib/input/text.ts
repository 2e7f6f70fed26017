import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { codeOf, messageOf, UsageError } from '../base/errors.ts';

export const MAX_BYTES = 32 * 2 ** 20;
const [LF, CR] = [0x0a, 0x0d];

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'no such file',
  ENOTDIR: 'no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'permission denied',
};

/** A bad input file: names the file, the line where that is known, and the cause. */
export class InputError extends UsageError {
  constructor(file: string, line: number | undefined, cause: string, details?: readonly string[]) {
    super(`${file}${line ? `, line ${line}` : ''}: ${cause}`, { details });
  }
}

export function displayName(file: string): string {
  return file === '-' ? 'standard input' : file;
}

export function unreadable(file: string, error: unknown): InputError {
  return new InputError(displayName(file), undefined, FILE_ERRORS[codeOf(error) ?? ''] ?? messageOf(error));
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

async function readBounded(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    const stream: AsyncIterable<Buffer> = file === '-' ? process.stdin : createReadStream(file);
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > MAX_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  if (size > MAX_BYTES) throw new InputError(displayName(file), undefined, 'it is larger than 32 MiB');
  return Buffer.concat(chunks);
}

/** By the byte-order mark or, without one, by the zero byte that UTF-16 gives the first character. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** In place, on the bytes: replacing millions of line ends in a string takes many times its size. */
function withUnixLineEnds(text: string): string {
  if (!text.includes('\r')) return text;
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (byte !== CR || bytes[at + 1] !== LF) bytes[length++] = byte === CR ? LF : byte;
  }
  return bytes.toString('utf8', 0, length);
}

export function decodeText(bytes: Buffer): string {
  return (
    withUnixLineEnds(new TextDecoder(encodingOf(bytes)).decode(bytes))
      // Files joined with `cat` keep each part's mark, and DOS tools end a file with Ctrl-Z.
      // eslint-disable-next-line no-control-regex
      .replace(/^\uFEFF+|\x1A\n?$(?![^])/gm, '')
  );
}

/** A file's text (`-` is standard input) with LF line ends, whichever way it was saved. */
export async function readText(file: string): Promise<string> {
  const bytes = await readBounded(file);
  const text = decodeText(bytes);
  if (text.includes('\0')) throw new InputError(displayName(file), undefined, 'it is not UTF-8 or UTF-16 text');
  if (encodingOf(bytes) === 'utf-8' && !isUtf8(bytes)) {
    // A letter from some 8-bit code page does no harm in a comment. Anywhere else it would be misread.
    for (const { 0: found, index } of text.matchAll(/(?<!\S)#.*|\uFFFD/g)) {
      if (found === '\uFFFD')
        throw new InputError(displayName(file), lineAt(text, index), 'it is not UTF-8; save it as that');
    }
  }
  return text;
}
