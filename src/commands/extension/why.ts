import { EXIT, type ExitCode } from '../../lib/base/errors.ts';
import { ReadCommand } from '../../lib/cli/command.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { extensionFlags, optionalName, queryOf } from '../../lib/cli/flags/extension.ts';
import { whyView } from '../../lib/features/extension/views/why.ts';
import { readWhy } from '../../lib/features/extension/why.ts';

export default class Why extends ReadCommand<typeof Why> {
  static override summary = 'Find the root causes of what is not healthy.';
  static override description =
    'Follows Packages, dependencies and chart sources from each unhealthy extension to what is broken by itself. Each cause is shown with a next step and a tree of what it blocks.';
  static override examples = [
    '<%= config.bin %> <%= command.id %>',
    '<%= config.bin %> <%= command.id %> cozystack.dashboard',
    '<%= config.bin %> <%= command.id %> -n tenant-shop -o json',
  ];
  static override args = optionalName;
  static override flags = extensionFlags;

  async run(): Promise<ExitCode> {
    const query = queryOf(this.args.name, this.flags);
    const { reader } = await this.connect();
    terminal.progress('Reading extensions');
    const outcome = await readWhy(reader, query);
    this.report(outcome.report, (_, wide) => whyView(outcome, query.selection, wide));
    if (outcome.failure) throw outcome.failure;
    return EXIT.done;
  }
}
