import { Flags } from '@oclif/core';
import { count } from '../../lib/base/words.ts';
import { checkPlatform, PLATFORM_CHECKS, readBaseline } from '../../lib/checks/platform/index.ts';
import { ReadCommand } from '../../lib/cli/command.ts';
import { checked } from '../../lib/cli/flags/common.ts';
import { terminal } from '../../lib/cli/terminal.ts';
import { EXIT_BY_VERDICT, releaseFlag, runOptions, skipFlag } from '../../lib/cli/flags/checks.ts';
import { platformReportView } from '../../lib/checks/views/report.ts';

export default class PlatformCheck extends ReadCommand<typeof PlatformCheck> {
  static override summary = 'Say whether the platform is ready for a Cozystack release, and what an upgrade broke.';
  static override description = `Checks the health of the platform and, with --to, the rules of every release on the way there. Save a baseline before the upgrade, and compare with it afterwards to see what vanished, was replaced or broke. It changes nothing in the cluster.

Exits 3 if a check fails, 1 if one could not read what it needs, and 0 otherwise, also with warnings.`;

  static override examples = [
    {
      description: 'Before an upgrade:',
      command: '<%= config.bin %> <%= command.id %> --to v1.6.2 --save before.json',
    },
    { description: 'After it:', command: '<%= config.bin %> <%= command.id %> --baseline before.json' },
    {
      description: 'Without exec into any pod, for a script:',
      command: '<%= config.bin %> <%= command.id %> --skip linstor,ovn -o json',
    },
  ];

  static override flags = {
    to: releaseFlag('Release to upgrade to. Adds the rules of each release on the way.'),
    from: releaseFlag('Release to take as installed, in place of the one that the cluster names.'),
    skip: skipFlag(PLATFORM_CHECKS),
    save: Flags.string({
      summary: 'Record the health of releases, nodes, volumes and VMs in this file.',
      helpValue: 'FILE',
      parse: checked('the name of a file', (text) => (text === '' || text === '-' ? undefined : text)),
    }),
    baseline: Flags.string({ summary: 'Compare with a file that --save wrote.', helpValue: 'FILE' }),
  };

  async run() {
    const { to, from, save } = this.flags;
    const options = runOptions(this.flags, PLATFORM_CHECKS);
    const baseline = await readBaseline(this.flags.baseline, save);
    const { report, saved } = await checkPlatform(await this.connect(), { to, from, baseline, save }, options);
    this.report(report, platformReportView);
    if (saved && !saved.ok) throw saved.error;
    if (saved) terminal.note(`Saved a baseline of ${count(saved.value, 'object')} in ${save ?? ''}.`);
    return EXIT_BY_VERDICT[report.verdict];
  }
}
