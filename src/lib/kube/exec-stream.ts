// One command in a container, over one WebSocket, from the handshake to its exit status.
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { ClientOptions } from 'ws';
import { codeOf, messageOf } from '../base/errors.ts';
import { listAt, parseJson, stringAt } from '../base/json.ts';
import { unlessAborted } from '../base/signals.ts';
import { shorten } from '../base/words.ts';
import { type Rejection, rejectionOf } from './api-error.ts';

// v5 only adds a way to close stdin, which is never opened here. The API server translates v5 to SPDY, where a stream
// that ends without a status counts as a success. It passes v4 through to the kubelet as it is.
const PROTOCOL = 'v4.channel.k8s.io';
const CHANNEL = { stdout: 1, stderr: 2, status: 3 };
// As kubectl does. A balancer cuts a stream that is silent, and formatting a disk prints nothing for minutes.
const PING_MS = 5000;

export interface ExecOutput {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** `refused`: no stream was opened. `broken`: one was, but it brought no exit code. */
export type StreamEnd = { output: ExecOutput } | { refused: Rejection } | { broken: string };

async function refusalOf(response: IncomingMessage): Promise<StreamEnd> {
  const { statusCode: status = 0, statusMessage = '', headers } = response;
  // The status code alone decides; the body only explains it.
  const body = (await text(response).catch(messageOf)).trim();
  // The kubelet's own refusals, such as "container not found", come through as plain text.
  const isPlainText = body && headers['content-type']?.startsWith('text/plain') && parseJson(body) === undefined;
  if (isPlainText) return { refused: { status, cause: `${status} ${statusMessage}: ${shorten(body, 1000)}` } };
  return { refused: rejectionOf(status, statusMessage, body) };
}

function exitCodeOf(status: unknown): number | undefined {
  if (stringAt(status, 'status') === 'Success') return 0;
  const cause = listAt(status, 'details', 'causes').find((entry) => stringAt(entry, 'reason') === 'ExitCode');
  return Number(stringAt(cause, 'message')) || undefined;
}

/** Throws only the reason of `signal`, when that aborts. */
export async function streamCommand(url: string, options: ClientOptions, signal: AbortSignal): Promise<StreamEnd> {
  const { WebSocket } = await import('ws');
  signal.throwIfAborted();
  const socket = new WebSocket(url, PROTOCOL, { ...options, perMessageDeflate: false });
  const received = new Map(Object.values(CHANNEL).map((channel): [number, Buffer[]] => [channel, []]));
  const textOn = (channel: number) => Buffer.concat(received.get(channel) ?? []).toString();

  const pings = setInterval(() => socket.readyState === socket.OPEN && socket.ping(), PING_MS);
  const ended = new Promise<StreamEnd>((resolve) => {
    let opened = false;
    socket.on('open', () => (opened = true));
    socket.on('unexpected-response', (_request, response) => resolve(refusalOf(response)));
    socket.on('error', (error) => {
      const cause = messageOf(error) || (codeOf(error) ?? '');
      resolve(opened ? { broken: `the stream broke: ${cause}` } : { refused: { cause } });
    });
    socket.on('close', () => resolve({ broken: 'the stream ended without an exit status' }));
    socket.on('message', (frame: Buffer) => {
      received.get(frame[0] ?? 0)?.push(frame.subarray(1));
      const status = frame[0] === CHANNEL.status ? parseJson(textOn(CHANNEL.status)) : undefined;
      if (status === undefined) return;
      const exitCode = exitCodeOf(status);
      if (exitCode === undefined) resolve({ broken: stringAt(status, 'message') ?? 'its status has no exit code' });
      else resolve({ output: { exitCode, stdout: textOn(CHANNEL.stdout), stderr: textOn(CHANNEL.stderr) } });
    });
  });
  return unlessAborted(ended, signal).finally(() => {
    clearInterval(pings);
    socket.terminate();
  });
}
