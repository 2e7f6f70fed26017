// Pod exec: the third way to the cluster, beside Reader and Writer. A command is never retried here, because after a
// broken stream it may have run.
import { formatDuration } from '../base/duration.ts';
import { Failure } from '../base/errors.ts';
import { childController, startTimer } from '../base/signals.ts';
import type { Credentials } from './access.ts';
import { ApiError } from './api-error.ts';
import { type ExecOutput, streamCommand, type StreamEnd } from './exec-stream.ts';
import { Pod } from './kinds.ts';
import { idFor, type Ref } from './objects.ts';
import { pathOf, purposeOf } from './resource.ts';
import type { Transport } from './transport.ts';

export type { ExecOutput };

const FIXED_COMMAND_TIMEOUT_MS = 30_000;

export interface PodCommand {
  readonly container: string;
  /** The program and its arguments. No shell sees them. */
  readonly words: readonly string[];
  readonly timeoutMs: number;
}

/** `string`, and patterns such as `node-${string}`, have no keys that a record must hold. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type
type IfLiteral<Word extends string> = {} extends Record<Word, never> ? never : Word;
type Literals<Words extends readonly string[]> = { [Index in keyof Words]: IfLiteral<Words[Index]> };

/** A command that changes nothing. Its words must be literals in the source, so no input can turn it into another. */
export class FixedCommand {
  /** Those of the modules that have run so far. A snapshot holds the answer to each. */
  static readonly all: FixedCommand[] = [];
  readonly #command: PodCommand;

  private constructor(command: PodCommand) {
    this.#command = command;
    FixedCommand.all.push(this);
  }

  static of<const Words extends readonly string[]>(container: string, words: Words & Literals<Words>): FixedCommand {
    return new FixedCommand({ container, words, timeoutMs: FIXED_COMMAND_TIMEOUT_MS });
  }

  get command(): PodCommand {
    return this.#command;
  }
}

/** The command may have run, in part or in full. */
export class OutcomeUnknown extends Failure {}

/** Streams do not count against `--concurrency`: one that lasts minutes would hold up every read. */
export class Exec {
  constructor(
    private readonly transport: Transport,
    private readonly signal: AbortSignal,
  ) {}

  /** Throws an `ApiError` if no stream was opened, and `OutcomeUnknown` if no exit code came in time. */
  async run(pod: Required<Ref>, command: PodCommand): Promise<ExecOutput> {
    const { access } = this.transport;
    const credentials = await access.credentials();
    let end = await this.#attempt(pod, command, credentials);
    // A 401 comes before anything has started.
    if ('refused' in end && end.refused.status === 401 && access.discard(credentials)) {
      end = await this.#attempt(pod, command, await access.credentials());
    }
    if ('output' in end) return end.output;
    if ('broken' in end) throw new OutcomeUnknown(`exec in ${idFor(Pod, pod)} failed: ${end.broken}`);
    // The handshake is a GET, and newer API servers ask for "create" as well.
    const purpose = { ...purposeOf('exec in', Pod, pod, 'exec'), permissions: ['get', 'create'] };
    const { status } = end.refused;
    throw new ApiError(purpose, end.refused, status === undefined || status === 502 || status === 504);
  }

  async #attempt(pod: Ref, command: PodCommand, { agent, tls, headers }: Credentials): Promise<StreamEnd> {
    const { container, words, timeoutMs } = command;
    const { access, options } = this.transport;
    const query = { container, command: words, stdout: 'true', stderr: 'true' };
    const path = this.transport.locate(pathOf(Pod, pod, 'exec'), query);
    const connection = {
      // The types of ws get checkServerIdentity wrong, too.
      ...(tls as Omit<typeof tls, 'checkServerIdentity'>),
      agent,
      // The types of ws lack repeated headers, such as Impersonate-Group, but it passes them on.
      headers: { ...(headers as Record<string, string>), 'user-agent': options.userAgent },
      handshakeTimeout: options.requestTimeoutMs || undefined,
    };
    const call = childController(this.signal);
    const timer = startTimer(timeoutMs, () => call.abort());
    const started = performance.now();
    const end = await streamCommand(`${access.server.origin}${path}`, connection, call.signal)
      .catch((error: unknown): StreamEnd => {
        this.signal.throwIfAborted();
        if (!call.signal.aborted) throw error;
        return { broken: `the command did not end within ${formatDuration(timeoutMs)}` };
      })
      .finally(() => {
        clearTimeout(timer);
        call.abort();
      });
    options.trace?.(`GET ${path} ${traceOf(end)} ${Math.round(performance.now() - started)}ms`);
    return end;
  }
}

function traceOf(end: StreamEnd): string | number {
  if ('output' in end) return `101 (exit ${end.output.exitCode})`;
  return 'broken' in end ? `(${end.broken})` : (end.refused.status ?? `(${end.refused.cause})`);
}
