// The operator's own programs: the command that reboots a node, and the script of --wait-for.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { access, constants, stat } from 'node:fs/promises';
import path from 'node:path';
import { unique } from '../base/collections.ts';
import { codeOf } from '../base/errors.ts';
import { shorten } from '../base/words.ts';
import { endingOf, runChild } from '../job/child.ts';
import { internalIpsOf } from '../kube/nodes.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Run } from '../operation/operation.ts';
import { type Finding, finding } from '../report/finding.ts';

const KEPT_OUTPUT = 1000;

const addressOf = (node: KubeObject) => internalIpsOf(node)[0] ?? '';

export function digestOf(command: readonly string[]): string {
  return `sha256:${createHash('sha256').update(JSON.stringify(command)).digest('hex')}`;
}

/** In one pass: a node reports its own address, which may be any text. */
export function commandFor(command: readonly string[], node: KubeObject): string[] {
  return command.map((word) =>
    word.replace(/\{(?:name|address)\}/g, (key) => (key === '{name}' ? node.metadata.name : addressOf(node))),
  );
}

/** @blocker address A node has no usable `{address}`. */
export function addressBlockers(command: readonly string[], node: KubeObject): Finding[] {
  if (!command.some((word) => word.includes('{address}'))) return [];
  const address = addressOf(node);
  if (!address) return [finding('address', node, 'the command needs {address}, and it has no InternalIP')];
  return address.startsWith('-')
    ? [finding('address', node, `its InternalIP "${address}" would be read as an option`)]
    : [];
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'ENAMETOOLONG'].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
}

/**
 * Looks it up as the shell will, so that a typo is found before a node is drained.
 * @blocker command A roll's command is no executable.
 */
export async function programBlockers(program: string): Promise<Finding[]> {
  const isPath = path.basename(program) !== program;
  const folders = isPath ? ['.'] : (process.env.PATH ?? '').split(path.delimiter);
  const endings = process.platform === 'win32' ? ['', '.com', '.exe'] : [''];
  const files = folders.flatMap((folder) => endings.map((ending) => path.resolve(folder, program + ending)));
  if ((await Promise.all(files.map(isProgram))).includes(true)) return [];
  const hint = /\s/.test(program) ? '; it runs with no shell, so give each of its words apart' : '';
  return [
    finding('command', null, `the command "${program}" is ${isPath ? 'no executable file' : 'not on PATH'}${hint}`),
  ];
}

/**
 * One that looks meant for the node refuses the roll. Any other may be awk's or jq's, and only warns.
 * @blocker placeholder The command has a word such as `{node}` or `{ip}`. Any other `{word}` only warns.
 */
export function judgePlaceholders(command: readonly string[]): { blockers: Finding[]; warnings: Finding[] } {
  const words = unique(command.flatMap((word) => word.match(/(?<![$%])\{[A-Za-z][\w-]*\}/g) ?? []));
  const unknown = words.filter((word) => word !== '{name}' && word !== '{address}');
  const isForNode = (word: string) => /^\{(node|host)?[-_]?(name|ip|addr|address)?\}$/i.test(word);
  const told = (word: string) =>
    finding('placeholder', null, `${word} in the command is not replaced: only {name} and {address} are`);
  return {
    blockers: unknown.filter(isForNode).map(told),
    warnings: unknown.filter((word) => !isForNode(word)).map(told),
  };
}

const envFor = (node: KubeObject) => ({ ...process.env, NODE_NAME: node.metadata.name, NODE_ADDRESS: addressOf(node) });

/** Gives how it ended, or nothing for exit 0. */
export function runCommand(run: Run, words: readonly string[], node: KubeObject): Promise<string | undefined> {
  const onOutput = process.stderr.isTTY ? undefined : (piece: Buffer) => run.reporter.relay(piece);
  return runChild(run, { words, env: envFor(node), onOutput });
}

/** It only looks, and it runs many times, so only the end of what it prints is shown, as the reason for the wait. */
export async function awaitedOfScript(script: string, node: KubeObject, signal: AbortSignal): Promise<Finding[]> {
  let output = '';
  const child = spawn('sh', ['-c', script], { env: envFor(node), stdio: ['ignore', 'pipe', 'pipe'], signal });
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(-KEPT_OUTPUT)));
  const ending = await endingOf(child);
  const said = shorten(output.trim().split('\n').at(-1) ?? '', 300);
  return ending ? [finding('wait-for', node, `the script of --wait-for ${ending}${said && `: ${said}`}`)] : [];
}
