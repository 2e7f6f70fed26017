// oclif's help, in kubectl's order, with a short usage line and with examples at every level.
import { type Command, CommandHelp, type Config, Help, type Interfaces } from '@oclif/core';
import { commandsUnder, type CommandSpec, type Example, examplesOf, scriptOf, synopsisOf } from './catalog.ts';
import { terminal } from './terminal.ts';

const SECTIONS = ['USAGE', 'DESCRIPTION', 'EXAMPLES', 'ARGUMENTS', 'FLAGS', 'FLAG DESCRIPTIONS'];

/** Never wrapped, so that each can be pasted. */
function examplesSection(examples: readonly Example[]): string {
  return `EXAMPLES\n${scriptOf(examples).replace(/^(?=.)/gm, '  ')}`;
}

/** Of each command, the first example that runs no other program. */
function firstExamples(commands: readonly CommandSpec[]): Example[] {
  return commands.flatMap((command) =>
    examplesOf(command)
      .filter(({ line }) => !/[|&]/.test(line))
      .slice(0, 1)
      .map(({ description, line }) => ({ description: description ?? command.summary?.replace(/\.$/, ''), line })),
  );
}

class CozyCommandHelp extends CommandHelp {
  override section(...[header, body]: Parameters<CommandHelp['section']>): string {
    return header === 'EXAMPLES' ? examplesSection(examplesOf(this.command)) : super.section(header, body);
  }

  protected override defaultUsage(): string {
    return synopsisOf(this.command);
  }

  protected override description(): string | undefined {
    return this.command.description;
  }

  protected override sections() {
    const all = super.sections();
    return SECTIONS.flatMap((name) => all.filter(({ header }) => header === name));
  }
}

class CozyHelp extends Help {
  protected override CommandHelpClass = CozyCommandHelp;

  protected override log(text: string): void {
    terminal.printRaw(`${text}\n`);
  }

  protected override async showRootHelp(): Promise<void> {
    await super.showRootHelp();
    const onlyReads = ({ flags }: Command.Loadable) => !('dry-run' in flags);
    const starters = this.sortedTopics.flatMap(({ name }) => {
      const readers = commandsUnder(this.sortedCommands, [name]).filter(onlyReads);
      return readers.find(({ id }) => id.endsWith('status')) ?? readers.slice(0, 1);
    });
    this.log(examplesSection(firstExamples(starters)));
  }

  protected override async showTopicHelp(topic: Interfaces.Topic): Promise<void> {
    await super.showTopicHelp(topic);
    this.log(examplesSection(firstExamples(commandsUnder(this.sortedCommands, [topic.name]))));
  }
}

export function showHelp(config: Config, words: readonly string[]): Promise<void> {
  return new CozyHelp(config, { stripAnsi: !process.stdout.isTTY }).showHelp([...words]);
}
