export const EXIT = { done: 0, failed: 1, usage: 2, attention: 3, interrupted: 130 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

export interface NextStep {
  /** What the operator can do. */
  next: string;
  /** Lines to paste for that (`kube/command-lines.ts`). They are shown below it, never inside a sentence. */
  commands?: readonly string[];
}

export interface Explanation extends Partial<NextStep> {
  /** Further lines, such as one for each object concerned. */
  details?: readonly string[];
  cause?: unknown;
}

/** An expected way for a command to end badly: a read or write failed, a safety rule refused, or a wait ran out. */
export class Failure extends Error {
  readonly exitCode: ExitCode = EXIT.failed;
  readonly details: readonly string[];
  readonly next: string | undefined;
  readonly commands: readonly string[];

  constructor(message: string, { details = [], next, commands = [], cause }: Explanation = {}) {
    super(message, { cause });
    this.details = details;
    this.next = next;
    this.commands = commands;
  }
}

/** Bad flags or a bad input file. Thrown only while nothing has been written. */
export class UsageError extends Failure {
  override readonly exitCode = EXIT.usage;
}

export class Interrupted extends Failure {
  override readonly exitCode = EXIT.interrupted;

  constructor(explanation?: Explanation) {
    super('interrupted', explanation);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of one of Node's system errors, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

function restate(thrown: unknown, message: string, more: Explanation): Failure {
  const error = thrown instanceof Failure ? thrown : new Failure(message, { cause: thrown });
  const explanation = {
    details: [...error.details, ...(more.details ?? [])],
    next: [error.next, more.next].filter(Boolean).join(' ') || undefined,
    commands: [...error.commands, ...(more.commands ?? [])],
    cause: error,
  };
  return error instanceof Interrupted ? new Interrupted(explanation) : new Failure(message, explanation);
}

/** `error` with more context before its message. An interrupt stays one. */
export function explain(error: unknown, context: string, more: Explanation = {}): Failure {
  return restate(error, `${context}: ${messageOf(error)}`, more);
}

/** `error` with more to say below its message. */
export function withAdvice(error: unknown, more: Explanation): Failure {
  return restate(error, messageOf(error), more);
}

export type Attempt<T> = { ok: true; value: T } | { ok: false; error: Failure };

/**
 * For callers that report a failed read as "unknown" and go on. The failure stays a value that must be looked at;
 * an interrupt or a bug still throws.
 */
export async function attempt<T>(work: Promise<T>): Promise<Attempt<T>> {
  try {
    return { ok: true, value: await work };
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof Interrupted) throw error;
    return { ok: false, error };
  }
}
