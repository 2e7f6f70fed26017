import assert from 'node:assert/strict';
import { useSandbox } from '../support/hooks.ts';
import { PASSWORD, release } from './objects.ts';
import { realRelease } from './real-helm.ts';

const STORIES = {
  fresh: [['deploy', '1.0.0']],
  stillborn: [['fail', '1.0.0']],
  failed: [
    ['deploy', '1.0.0'],
    ['fail', '1.1.0'],
  ],
  back: [
    ['deploy', '1.0.0'],
    ['deploy', '1.1.0'],
    ['rollBack', 1],
  ],
  gone: [['deploy', '1.0.0'], ['uninstall']],
  killed: [
    ['deploy', '1.0.0'],
    ['killHalfway', '2.0.0'],
  ],
};

describe('extension commands on releases made by helm', () => {
  const sandbox = useSandbox();
  const names = Object.keys(STORIES);
  let status;

  before(async function () {
    this.timeout(180_000);
    // Every HelmRelease claims to be Ready, so whatever else is said comes from storage.
    await sandbox.reset(names.map((name) => release(`shop/${name}`)));
    await Promise.all(
      names.map(async (name) => {
        for (const [step, argument] of STORIES[name]) await realRelease(sandbox, `shop/${name}`)[step](argument);
      }),
    );
    status = await sandbox.cozy('extension status -o json -v');
  });

  it('says what is installed and what was attempted', () => {
    const summary = ({ name, state, installed, version, progressing }) => [
      name,
      state,
      installed,
      version,
      progressing?.version,
    ];
    assert.deepEqual(status.json.items.map(summary), [
      ['back', 'healthy', true, '1.0.0', undefined],
      ['failed', 'failing', true, '1.0.0', '1.1.0'],
      ['fresh', 'healthy', true, '1.0.0', undefined],
      ['gone', 'inconsistent', false, undefined, undefined],
      ['killed', 'progressing', true, '1.0.0', '2.0.0'],
      ['stillborn', 'failing', false, undefined, '1.0.0'],
    ]);
    assert.ok(!status.output.includes(PASSWORD));
  });

  it('agrees with helm list on the newest revision', async () => {
    const { json: listed } = await sandbox.helm('list -n shop --deployed --failed --pending -o json');
    const newest = status.json.items
      .filter(({ installed, progressing }) => installed || progressing)
      .map(({ name, progressing, ...installed }) => ({ name, status: 'deployed', ...(progressing ?? installed) }));
    assert.deepEqual(
      newest.map(({ name, revision, status, version }) => [name, String(revision), status, `${name}-${version}`]),
      listed.map(({ name, revision, status, chart }) => [name, revision, status, chart]),
    );
  });

  for (const name of names.filter((one) => STORIES[one].length > 1)) {
    it(`agrees with helm history on "${name}"`, async () => {
      const [ours, helms] = await Promise.all([
        sandbox.cozy(`extension history shop/${name} -o json`),
        realRelease(sandbox, `shop/${name}`).history(),
      ]);
      const second = (time) => Math.floor(Date.parse(time) / 1000);
      const common = ({ revision, status, updated, description }) => [revision, status, second(updated), description];
      assert.deepEqual(
        ours.json.items[0].revisions.map((one) => [...common(one), `${one.chart}-${one.version}`, one.appVersion]),
        helms.map((one) => [...common(one), one.chart, one.app_version]),
      );
      assert.ok(!ours.output.includes(PASSWORD));
    });
  }

  it('offers the repair for a killed upgrade, and never a rollback or an uninstall', async () => {
    const { stdout } = await sandbox.cozy('extension why killed --shallow --stuck-after 1ms');
    assert.match(stdout, /^ +kubectl cozy .*extension repair shop\/killed --dry-run$/m);
    assert.doesNotMatch(stdout, /rollback|uninstall/);
  });
});
