// Every request goes through here: bounded concurrency, retries, and errors that name what was asked.
import type { OutgoingHttpHeaders } from 'node:http';
import pLimit, { type LimitFunction } from 'p-limit';
import { codeOf, messageOf } from '../base/errors.ts';
import { isRecord, type JsonObject, parseJson, stringifyJson } from '../base/json.ts';
import { sleep, unlessAborted } from '../base/signals.ts';
import type { Access, Credentials } from './access.ts';
import { ApiError, type Purpose, type Rejection, rejectionOf } from './api-error.ts';
import { exchange, type Reply } from './exchange.ts';

/** A `Date` header is cut to the second, and was written at some moment of its request. */
const RESOLUTION_MS = 1000;

/** The API server's time. Locks and ages are judged by it, so that a host whose clock is wrong judges the same. */
export class ServerClock {
  #aheadMs = 0;

  /** Moves only as far as a reply proves it wrong, so with a correct local clock it is exact. */
  observe(dateHeader: string | undefined, sentAt: number, receivedAt: number): void {
    const date = Date.parse(dateHeader ?? '');
    if (Number.isNaN(date)) return;
    this.#aheadMs = Math.min(Math.max(this.#aheadMs, date - receivedAt), date + RESOLUTION_MS - sentAt);
  }

  now(): number {
    return Date.now() + this.#aheadMs;
  }
}

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 8000;
const LONGEST_RETRY_AFTER_MS = 120_000;
// A certificate that is not trusted, or a token that no header can hold: trying again changes nothing.
const NEVER_SENT = /CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|ERR_INVALID_CHAR/;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;
// etcd may still commit a write that the API server has stopped waiting for.
const STORAGE_GAVE_UP = /etcdserver|timed? ?out|deadline exceeded/i;

export interface TransportOptions {
  retries: number;
  concurrency: number;
  requestTimeoutMs: number;
  userAgent: string;
  compress: boolean;
  /** Gets one line for each attempt, with no header or body. */
  trace?: (line: string) => void;
  warn: (message: string) => void;
}

export type QueryParameters = Readonly<Record<string, string | number | readonly string[] | undefined>>;

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: QueryParameters;
  body?: unknown;
  accept?: string;
  /** Of the body, where the method does not say it. */
  contentType?: string;
  /** In place of `--retries`, for a request that its caller repeats in its own way. */
  retries?: number;
  /** For an answer whose status would have it tried again, though it cannot change. */
  isFinal?: (rejection: Rejection) => boolean;
  ignoreWarnings?: boolean;
  uncompressed?: boolean;
  purpose: Purpose;
  signal: AbortSignal;
}

type Outcome = { reply: Reply } | { rejection: Rejection; retry: boolean; replyLost: boolean; retryAfterMs?: number };

function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^\d+$/.test(header ?? '') ? Number(header) * 1000 : Date.parse(header ?? '') - Date.now();
  return ms >= 0 ? Math.min(ms, LONGEST_RETRY_AFTER_MS) : undefined;
}

function backoffMs(retriesMade: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** retriesMade, LONGEST_BACKOFF_MS) * (1 + Math.random() / 4);
}

function outcomeOf(reply: Reply): Outcome {
  const { status } = reply;
  if (status >= 200 && status < 300) return { reply };
  const rejection = rejectionOf(status, reply.statusText, reply.body);
  return {
    rejection,
    retry: status === 429 || status >= 500,
    replyLost: status === 502 || status === 504 || (status >= 500 && STORAGE_GAVE_UP.test(rejection.cause)),
    retryAfterMs: retryAfterMs(reply.headers['retry-after']),
  };
}

export class Transport {
  readonly clock = new ServerClock();
  readonly #limit: LimitFunction;
  /** All but lists queue here first, so that a list's next page does not wait behind thousands of them. */
  readonly #singles: LimitFunction;
  readonly #warned = new Set<string>();

  constructor(
    readonly access: Access,
    readonly options: TransportOptions,
  ) {
    this.#limit = pLimit(options.concurrency);
    this.#singles = pLimit(options.concurrency);
  }

  /** `path` under the server URL's own path, with its query. */
  locate(path: string, query: QueryParameters = {}): string {
    const search = new URLSearchParams();
    for (const [key, values] of Object.entries(query)) {
      for (const value of typeof values === 'object' ? values : [values])
        if (value !== undefined) search.append(key, String(value));
    }
    return `${this.access.server.pathname.replace(/\/$/, '')}${path}${search.size ? `?${search.toString()}` : ''}`;
  }

  async json(request: ApiRequest): Promise<JsonObject> {
    const reply = parseJson(await this.text(request));
    if (!isRecord(reply)) throw new ApiError(request.purpose, { cause: 'the reply is not a JSON object' }, true);
    return reply;
  }

  /** Writes are retried too: each carries preconditions, so a repeat cannot do the work twice. */
  async text(request: ApiRequest): Promise<string> {
    const tryOnce = async () => {
      request.signal.throwIfAborted();
      const credentials = await this.access.credentials();
      return [credentials, await this.#attempt(request, credentials)] as const;
    };
    let replyLost = false;
    let loggedInAgain = false;
    for (let retriesMade = 0; ;) {
      const turn = request.purpose.verb === 'list' ? this.#limit(tryOnce) : this.#singles(() => this.#limit(tryOnce));
      const [credentials, outcome] = await unlessAborted(turn, request.signal);
      if ('reply' in outcome) return outcome.reply.body;
      replyLost ||= outcome.replyLost;
      if (outcome.rejection.status === 401 && !loggedInAgain && this.access.discard(credentials)) {
        loggedInAgain = true;
      } else if (
        outcome.retry &&
        !request.isFinal?.(outcome.rejection) &&
        retriesMade < (request.retries ?? this.options.retries)
      ) {
        await sleep(Math.max(outcome.retryAfterMs ?? 0, backoffMs(retriesMade++)), request.signal);
      } else {
        throw new ApiError(request.purpose, outcome.rejection, replyLost);
      }
    }
  }

  async #attempt(
    { method, path, query, body, accept, contentType, ignoreWarnings, uncompressed, signal }: ApiRequest,
    credentials: Credentials,
  ): Promise<Outcome> {
    signal.throwIfAborted();
    const { requestTimeoutMs: timeoutMs, userAgent, compress, trace } = this.options;
    const payload = body === undefined ? undefined : Buffer.from(stringifyJson(body));
    const headers: OutgoingHttpHeaders = {
      accept: accept ?? 'application/json',
      'user-agent': userAgent,
      ...credentials.headers,
    };
    if (compress && !uncompressed) headers['accept-encoding'] = 'gzip';
    if (payload !== undefined) {
      headers['content-type'] =
        contentType ??
        (method === 'PATCH' ? `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` : 'application/json');
      // Without a length the server ignores the body of a DELETE, and with it the preconditions.
      headers['content-length'] = payload.length;
    }
    const options = { agent: credentials.agent, method, path: this.locate(path, query), headers, ...credentials.tls };
    const started = performance.now();
    const report = (result: string | number) =>
      trace?.(`${method} ${options.path} ${result} ${Math.round(performance.now() - started)}ms`);
    try {
      const sentAt = Date.now();
      const reply = await exchange({ server: this.access.server, options, payload, timeoutMs, signal });
      this.clock.observe(reply.headers.date, sentAt, Date.now());
      report(reply.status);
      if (!ignoreWarnings) this.#showWarnings(reply.headers.warning);
      return outcomeOf(reply);
    } catch (error) {
      signal.throwIfAborted();
      const code = codeOf(error) ?? '';
      const cause = messageOf(error) || code;
      const lasting = NEVER_SENT.test(code);
      report(`(${cause})`);
      return {
        rejection: { cause, misconfigured: lasting },
        retry: !lasting,
        replyLost: !lasting && !NEVER_CONNECTED.test(code),
      };
    }
  }

  #showWarnings(header: string | undefined): void {
    for (const [, text = ''] of header?.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g) ?? []) {
      if (!this.#warned.has(text)) this.options.warn(`the API server says: ${text.replace(/\\(.)/g, '$1')}`);
      this.#warned.add(text);
    }
  }
}
