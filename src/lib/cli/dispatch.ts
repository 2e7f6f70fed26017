import { Config, Help, settings } from '@oclif/core';
import { closest, distance } from 'fastest-levenshtein';
import { fileURLToPath } from 'node:url';
import { EXIT, UsageError } from '../base/errors.ts';
import { splitArguments } from './arguments.ts';
import { terminal } from './terminal.ts';

const MOST_TYPOS = 3;

function unknownCommand(config: Config, words: readonly string[]): UsageError {
  const typed = words.join(' ');
  const known = words.length > 1 ? config.commandIDs : config.topics.map(({ name }) => name);
  const nearest = closest(
    typed,
    known.map((id) => id.replace(':', ' ')),
  );
  const topic = config.findTopic(words[0] ?? '')?.name;
  return new UsageError(`there is no command "${typed}"`, {
    next:
      distance(typed, nearest) <= MOST_TYPOS
        ? `Did you mean \`kubectl cozy ${nearest}\`?`
        : `See \`kubectl cozy ${topic ? `${topic} ` : ''}--help\`.`,
  });
}

/** Runs the command that `argv` names, or shows help, and gives the exit code. */
export async function dispatch(argv: readonly string[], root: URL): Promise<number> {
  settings.enableAutoTranspile = false;
  // Without it oclif asks for the user's passwd entry, which a container's user may not have.
  process.env.SHELL ??= '/bin/sh';
  const config = await Config.load({ root: fileURLToPath(root), userPlugins: false, devPlugins: false });
  const { words, rest, wantsHelp } = splitArguments(argv, config.commands);
  const id = words.join(':');
  if (id === 'version' || (!id && rest.includes('--version'))) {
    terminal.print([config.userAgent]);
    return EXIT.done;
  }
  const command = config.findCommand(id);
  if (id && !command && !config.findTopic(id)) throw unknownCommand(config, words);
  if (command && !wantsHelp) return config.runCommand<number>(id, rest, command);
  if (!wantsHelp && rest.length) {
    throw new UsageError('no command was given', { next: `See \`${['kubectl cozy', ...words].join(' ')} --help\`.` });
  }
  await new Help(config, { stripAnsi: !process.stdout.isTTY }).showHelp(words);
  return EXIT.done;
}
