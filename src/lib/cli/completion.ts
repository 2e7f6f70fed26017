// Answers kubectl's requests for completions, in Cobra's format: one a line, then a directive for the shell.
import { isUnfinished, splitArguments, switchValues } from './arguments.ts';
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
  const choices = flag?.type === 'boolean' ? [...switchValues(flag).keys()] : flag ? choicesOf(flag) : [];
  return answer(
    choices.map((choice) => [choice]),
    begun,
  );
}

/** `argv` is what follows `kubectl cozy`. Its last word is the one under the cursor, and may be empty. */
export function complete(argv: readonly string[], manifest: Manifest): string[] {
  const begun = argv.at(-1) ?? '';
  const all = Object.values(manifest.commands);
  const { words, rest, flags: typed } = splitArguments(argv.slice(0, -1), all);
  const commands = commandsUnder(all, words);
  const flags = flagsOf(commands);
  // What follows is another program's command line.
  if (rest.includes('--')) return [DIRECTIVE.files];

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

  if (!isUnfinished(all, words)) {
    const takesFile = commands.some(({ args }) => 'file' in args);
    return takesFile ? [DIRECTIVE.files] : answer([], begun);
  }
  const offers = words.length
    ? commands.map((command): Offer => [nameOf(command).split(' ')[1] ?? '', command.summary])
    : commands.map((command): Offer => [
        topicOf(command),
        manifest.topics[topicOf(command)]?.description ?? command.summary,
      ]);
  return answer(offers, begun);
}
