// Errors for what was mistyped, with what was probably meant.
import { distance } from 'fastest-levenshtein';
import { UsageError } from '../base/errors.ts';
import { switchValues, type TypedFlag } from './arguments.ts';
import { BIN, commandsUnder, type CommandSpec, flagsOf, flagSpelled, nameOf, topicOf } from './catalog.ts';

const MOST_TYPOS = 3;

/** The known words that are closest to `typed`, if it begins them or has few typos for its length. */
function nearest(typed: string, known: readonly string[]): string[] {
  const text = typed.toLowerCase();
  const scored = [...new Set(known)].map((word) => ({
    word,
    typos: text.length > 1 && word.startsWith(text) ? 1 : distance(text, word),
  }));
  const fewest = Math.min(MOST_TYPOS, Math.floor(text.length / 2), ...scored.map(({ typos }) => typos));
  return scored.filter(({ typos }) => typos === fewest).map(({ word }) => word);
}

export function seeHelp(words: readonly string[]): string {
  return `See \`${[BIN, ...words].join(' ')} --help\`.`;
}

function didYouMean(guesses: readonly string[]): string | undefined {
  return guesses.length ? `Did you mean ${guesses.map((guess) => `\`${guess}\``).join(' or ')}?` : undefined;
}

function guessCommands(commands: readonly CommandSpec[], [first = '', second]: readonly string[]): string[] {
  const names = commands.map(nameOf);
  const topics = nearest(first, commands.map(topicOf));
  const verbOf = (name: string) => name.slice(name.indexOf(' ') + 1);
  const withVerb = (among: readonly string[], typed: string) => {
    const verbs = nearest(typed, among.map(verbOf));
    return among.filter((name) => verbs.includes(verbOf(name)));
  };
  const inTopics = topics.flatMap((topic) => commandsUnder(commands, [topic])).map(nameOf);
  const guesses = [
    second === undefined ? [] : withVerb(inTopics, second),
    // `run migrate`, and `migrate:run`.
    names.filter((name) => name === `${second ?? ''} ${first}` || name === first.replace(':', ' ')),
    topics.filter((topic) => topic !== first),
    // A command without its topic.
    topics.length ? [] : withVerb(names, first),
  ];
  return guesses.find(({ length }) => length) ?? [];
}

export function unknownCommand(commands: readonly CommandSpec[], words: readonly string[]): UsageError {
  const topic = words.slice(0, 1);
  return new UsageError(`there is no command "${words.join(' ')}"`, {
    next:
      didYouMean(guessCommands(commands, words).map((name) => `${BIN} ${name}`)) ??
      seeHelp(commandsUnder(commands, topic).length ? topic : []),
  });
}

/** Throws for a flag that none of the commands under `words` has, or a value that it cannot have. */
export function checkFlags(commands: readonly CommandSpec[], words: readonly string[], typed: readonly TypedFlag[]) {
  const known = flagsOf(commandsUnder(commands, words));
  const refusal = (message: string, guesses: readonly string[] = []) =>
    new UsageError(message, { next: didYouMean(guesses) ?? seeHelp(words) });

  for (const { spelling, value } of typed) {
    const flag = flagSpelled(known, spelling);
    if (!flag) {
      const names = known.filter(({ hidden }) => !hidden).map(({ name }) => name);
      const guesses = nearest(spelling.replace(/^-+/, ''), [...names, 'help']).map((guess) => `--${guess}`);
      throw refusal(`${words.join(' ') || BIN} has no flag ${spelling}`, guesses);
    }
    if (value === undefined) continue;
    // oclif would set the switch and take the value for an argument, so `--yes=no` would say yes.
    if (flag.type === 'boolean') {
      const values = [...switchValues(flag).keys()];
      if (values.includes(value)) continue;
      throw refusal(`${spelling} is a switch: its only values are ${values.join(', ')}`);
    }
    const { options, delimiter } = flag;
    const unknown = (delimiter ? value.split(delimiter) : [value]).find((each) => !options?.includes(each.trim()));
    if (options && unknown !== undefined) {
      const guesses = nearest(unknown, options).map((guess) => `${spelling} ${guess}`);
      throw refusal(`--${flag.name}: "${unknown}" is not one of ${options.join(', ')}`, guesses);
    }
  }
}
