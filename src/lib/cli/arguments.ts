// Finds the command in the arguments, and accepts flags where and how kubectl does.
import type { Command } from '@oclif/core';

type FlagSpec = Pick<Command.Flag.Cached, 'name' | 'char' | 'type'>;
export interface CommandSpec {
  id: string;
  flags: Readonly<Record<string, FlagSpec>>;
}

export interface Invocation {
  /** The words that name a topic or command, as typed. */
  words: string[];
  rest: string[];
  wantsHelp: boolean;
}

const COMMAND_WORDS = 2;

function spellings(commands: readonly CommandSpec[], type: FlagSpec['type']): Set<string> {
  const flags = commands.flatMap((command) => Object.values(command.flags)).filter((flag) => flag.type === type);
  return new Set(flags.flatMap(({ name, char }) => (char ? [`--${name}`, `-${char}`] : [`--${name}`])));
}

export function splitArguments(argv: readonly string[], commands: readonly CommandSpec[]): Invocation {
  const takesValue = spellings(commands, 'option');
  const switches = spellings(commands, 'boolean');
  const invocation: Invocation = { words: [], rest: [], wantsHelp: false };
  const { words, rest } = invocation;
  const queue = [...argv];
  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    const [, flag = '', truth] = /^(--[\w-]+)=(true|false)$/.exec(argument) ?? [];
    if (argument === '--') rest.push(argument, ...queue.splice(0));
    else if (argument === '--help' || argument === '-h' || (argument === 'help' && words.length < COMMAND_WORDS))
      invocation.wantsHelp = true;
    else if (takesValue.has(argument)) rest.push(argument, ...queue.splice(0, 1));
    else if (switches.has(flag)) rest.push(...(truth === 'true' ? [flag] : []));
    else if (!argument.startsWith('-') && words.length < COMMAND_WORDS) words.push(argument);
    else rest.push(argument);
  }
  return invocation;
}
