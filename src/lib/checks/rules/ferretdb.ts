import { fail, judged } from '../check.ts';
import { releaseRule } from './rule.ts';

export const ferretdb = releaseRule({
  id: 'ferretdb',
  releases: ['v1.0.0'],
  async run(context) {
    const apps = await context.apps('FerretDB');
    const findings = apps.map((app) => fail('removed', app, 'v1.0 has no FerretDB, and nothing migrates it'));
    return judged(findings, 'no FerretDB apps', {
      removed: 'Back up the data of each and move it elsewhere, then delete the app.',
    });
  },
});
