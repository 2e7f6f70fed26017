import { Config, settings } from '@oclif/core';
import { EXIT, UsageError } from '../base/errors.ts';
import { splitArguments } from './arguments.ts';
import { commandsUnder } from './catalog.ts';
import { checkFlags, seeHelp, unknownCommand } from './suggestions.ts';
import { terminal } from './terminal.ts';

/** Runs the command that `argv` names, or shows help, and gives the exit code. */
export async function dispatch(argv: readonly string[], root: string): Promise<number> {
  settings.enableAutoTranspile = false;
  // Without it oclif asks for the user's passwd entry, which a container's user may not have.
  process.env.SHELL ??= '/bin/sh';
  const config = await Config.load({ root, userPlugins: false, devPlugins: false });
  const { commands } = config;
  const { words, rest, flags, wantsHelp } = splitArguments(argv, commands);
  const id = words.join(':');
  if (id === 'version' || (!id && rest.includes('--version'))) {
    terminal.print([config.userAgent]);
    return EXIT.done;
  }
  if (!commandsUnder(commands, words).length) {
    // The value of a mistyped flag is taken for a word of the command, and may be a token.
    checkFlags(commands, [], flags);
    throw unknownCommand(commands, words);
  }
  if (!wantsHelp) {
    checkFlags(commands, words, flags);
    const command = config.findCommand(id);
    if (command) return config.runCommand<number>(id, rest, command);
    if (rest.length) throw new UsageError('no command was given', { next: seeHelp(words) });
  }
  const { showHelp } = await import('./help.ts');
  await showHelp(config, words);
  return EXIT.done;
}
