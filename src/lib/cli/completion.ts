// Answers kubectl's requests for completions, in Cobra's format: one a line, then a directive for the shell.
import { COMMAND_WORDS, splitArguments } from './arguments.ts';
import {
  choicesOf,
  commandsUnder,
  type FlagSpec,
  flagsOf,
  flagSpelled,
  type Manifest,
  nameOf,
  placeholderOf,
  topicOf,
} from './catalog.ts';

const DIRECTIVE = { files: ':0', noFiles: ':4', folders: ':16' };

type Offer = readonly [word: string, description?: string];

function answer(offers: readonly Offer[], begun: string): string[] {
  const fitting = new Map(offers.filter(([word]) => word.startsWith(begun)).map(([word, text]) => [word, text]));
  return [...Array.from(fitting, ([word, text]) => (text ? `${word}\t${text}` : word)), DIRECTIVE.noFiles];
}

function completeValue(flag: FlagSpec | undefined, begun: string): string[] {
  const placeholder = flag && placeholderOf(flag);
  if (placeholder === 'FILE') return [DIRECTIVE.files];
  if (placeholder === 'DIR') return [DIRECTIVE.folders];
  return answer(flag ? choicesOf(flag).map((choice) => [choice]) : [], begun);
}

/** `argv` is what follows `kubectl cozy`. Its last word is the one under the cursor, and may be empty. */
export function complete(argv: readonly string[], manifest: Manifest): string[] {
  const begun = argv.at(-1) ?? '';
  const all = Object.values(manifest.commands);
  const { words, flags: typed } = splitArguments(argv.slice(0, -1), all);
  const commands = commandsUnder(all, words);
  const flags = flagsOf(commands);

  const last = typed.at(-1);
  const waiting = last && last.value === undefined ? flagSpelled(flags, last.spelling) : undefined;
  if (waiting?.type === 'option') return completeValue(waiting, begun);

  // The shell keeps `--flag=` itself, so only the values are offered.
  const [, spelling, value = ''] = /^(-[^=]+)=(.*)$/.exec(begun) ?? [];
  if (spelling) return completeValue(flagSpelled(flags, spelling), value);

  if (begun.startsWith('-')) {
    const given = typed.map((each) => flagSpelled(flags, each.spelling)?.name);
    const offers = flags
      .filter((flag) => !flag.hidden && commands.every((command) => flag.name in command.flags))
      .filter((flag) => !given.includes(flag.name) || (flag.type === 'option' && flag.multiple))
      .map(({ name, summary }): Offer => [`--${name}`, summary]);
    return answer([...offers, ['--help', 'Show help.']], begun);
  }

  if (words.length === COMMAND_WORDS) return answer([], begun);
  const offers = words.length
    ? commands.map((command): Offer => [nameOf(command).split(' ')[1] ?? '', command.summary])
    : commands.map(topicOf).map((topic): Offer => [topic, manifest.topics[topic]?.description]);
  return answer(offers, begun);
}
