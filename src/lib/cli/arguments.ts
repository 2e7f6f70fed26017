// Finds the command in the arguments, and accepts flags where and how kubectl does.
import { commandNamed, commandsUnder, type CommandSpec, type FlagSpec, flagsOf, flagSpelled } from './catalog.ts';

export interface TypedFlag {
  /** `--name` or `-c`. */
  spelling: string;
  value: string | undefined;
}

export interface Invocation {
  /** The words that name a topic or command, as typed. */
  words: string[];
  /** What the command gets. Of a flag that cannot be repeated only the last is left, as in kubectl. */
  rest: string[];
  /** The flags as typed, known or not. */
  flags: TypedFlag[];
  wantsHelp: boolean;
}

const MOST_COMMAND_WORDS = 2;

/** What each value of a switch stands for. */
export function switchValues({ name, ...flag }: FlagSpec): ReadonlyMap<string, readonly string[]> {
  const on = [`--${name}`];
  const off = flag.type === 'boolean' && flag.allowNo ? [`--no-${name}`] : [];
  const dryRuns = name === 'dry-run' ? { client: on, server: [...on, '--try-on-server'] } : {};
  return new Map(Object.entries({ true: on, false: off, ...dryRuns }));
}

/** Whether the next word would still be part of a command's name. */
export function isUnfinished(commands: readonly CommandSpec[], words: readonly string[]): boolean {
  return words.length < MOST_COMMAND_WORDS && !commandNamed(commands, words);
}

/** `-yv` as `-y -v`, and `-ojson` as `-o=json`. A long name with one dash stays whole: `-namespace` is a mistake. */
function unbundle(argument: string, known: readonly FlagSpec[]): string[] | undefined {
  const [, first = '', others = ''] = /^(-[^-])([^=].*)$/s.exec(argument) ?? [];
  const flag = flagSpelled(known, first);
  if (!flag || flagSpelled(known, `-${argument.replace(/=.*/s, '')}`)) return undefined;
  return flag.type === 'option' ? [`${first}=${others}`] : [first, `-${others}`];
}

function forParser(flag: FlagSpec | undefined, { spelling, value }: TypedFlag): readonly string[] {
  if (value === undefined) return [spelling];
  if (flag?.type !== 'boolean') return [`${flag ? `--${flag.name}` : spelling}=${value}`];
  const negated = spelling === `--no-${flag.name}` ? { true: 'false', false: 'true' }[value] : undefined;
  return switchValues(flag).get(negated ?? value) ?? [`${spelling}=${value}`];
}

export function splitArguments(argv: readonly string[], commands: readonly CommandSpec[]): Invocation {
  const words: string[] = [];
  const flags: TypedFlag[] = [];
  // By the flag's name where a later one replaces it.
  const parts = new Map<string | symbol, readonly string[]>();
  const queue = [...argv];
  let wantsHelp = false;

  function takeFlag(argument: string): void {
    // Two commands may give one name to a switch and to a flag with a value, so the words so far go first.
    const known = flagsOf([...commandsUnder(commands, words), ...commands]);
    const bundled = unbundle(argument, known);
    if (bundled) return void queue.unshift(...bundled);
    const [, spelling = '', joined] = /^([^=]*)(?:=(.*))?$/s.exec(argument) ?? [];
    const flag = flagSpelled(known, spelling);
    const typed = { spelling, value: joined ?? (flag?.type === 'option' ? queue.shift() : undefined) };
    const key = !flag || (flag.type === 'option' && flag.multiple) ? Symbol() : flag.name;
    flags.push(typed);
    parts.delete(key);
    parts.set(key, forParser(flag, typed));
  }

  for (let argument = queue.shift(); argument !== undefined; argument = queue.shift()) {
    const inName = isUnfinished(commands, words);
    if (argument === '--') parts.set(Symbol(), [argument, ...queue.splice(0)]);
    else if (argument === '--help' || argument === '-h' || (argument === 'help' && inName)) wantsHelp = true;
    else if (/^-./.test(argument)) takeFlag(argument);
    else if (inName) words.push(argument);
    else parts.set(Symbol(), [argument]);
  }
  return { words, rest: [...parts.values()].flat(), flags, wantsHelp };
}
