// Finds the command in the arguments, and accepts flags where and how kubectl does.
import { commandsUnder, type CommandSpec, flagsOf, flagSpelled } from './catalog.ts';

export interface TypedFlag {
  /** `--name` or `-c`. */
  spelling: string;
  value: string | undefined;
}

export interface Invocation {
  /** The words that name a topic or command, as typed. */
  words: string[];
  /** What the command gets. */
  rest: string[];
  /** The flags among `rest`, known or not. */
  flags: TypedFlag[];
  wantsHelp: boolean;
}

export const COMMAND_WORDS = 2;

export function splitArguments(argv: readonly string[], commands: readonly CommandSpec[]): Invocation {
  const invocation: Invocation = { words: [], rest: [], flags: [], wantsHelp: false };
  const { words, rest, flags } = invocation;
  const queue = [...argv];

  function takeFlag(argument: string): void {
    const [, spelling = '', value] = /^([^=]*)(?:=(.*))?$/s.exec(argument) ?? [];
    // Two commands may give one name to a switch and to a flag with a value, so the words so far go first.
    const flag = flagSpelled(flagsOf([...commandsUnder(commands, words), ...commands]), spelling);
    if (flag?.type === 'boolean' && (value === 'true' || value === 'false')) {
      if (value === 'true') takeFlag(spelling);
      else if (flag.allowNo) takeFlag(`--no-${flag.name}`);
      return;
    }
    const following = flag?.type === 'option' && value === undefined ? queue.splice(0, 1) : [];
    rest.push(argument, ...following);
    flags.push({ spelling, value: value ?? following[0] });
  }

  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    const inCommand = words.length < COMMAND_WORDS;
    if (argument === '--') rest.push(argument, ...queue.splice(0));
    else if (argument === '--help' || argument === '-h' || (argument === 'help' && inCommand))
      invocation.wantsHelp = true;
    else if (/^-./.test(argument)) takeFlag(argument);
    else (inCommand ? words : rest).push(argument);
  }
  return invocation;
}
