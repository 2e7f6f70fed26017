// Each way to install the plugin, tried from outside the checkout. `npm run test:install` runs it: the git URL needs
// the npm registry, and the archive an official build of Node.js.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'yaml';
import { useSandbox } from '../support/hooks.ts';
import { operator, stamp } from '../support/objects.ts';
import { sinceV15 } from '../support/sample-cozystack.ts';
import { ROOT } from '../support/sandbox.ts';

describe('an installed plugin', function () {
  this.timeout(600_000);
  const sandbox = useSandbox();
  const at = (...parts) => path.join(sandbox.home, ...parts);
  const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  const install = (...args) => npm(sandbox.home, 'install', '--global', '--prefix', at('prefix'), ...args);

  beforeEach(async () => {
    await sandbox.reset([stamp(46), operator('v1.6.2'), ...sinceV15()]);
    mkdirSync(at('prefix/bin'), { recursive: true });
  });

  /** With nothing on PATH but the installation's own folder and `programs`. */
  async function assertWorks(programs) {
    for (const [name, file] of Object.entries(programs)) symlinkSync(file, at('prefix/bin', name));
    const options = { env: { PATH: at('prefix/bin') } };
    const kubectl = (command) => sandbox.run(sandbox.plane.programs.kubectl, command, options);
    assert.equal((await kubectl('cozy migrate run --yes -o json')).json.stamp, 54);
    assert.equal((await sandbox.store.get('ConfigMap cozy-system/cozystack-version')).data.version, '54');
    const [{ id }] = (await kubectl('cozy history -o json')).json.operations;
    await kubectl(`cozy undo ${id} --dry-run`);
    await kubectl(`cozy snapshot save ${at('cluster.gz')}`);
    const offline = `--snapshot ${at('cluster.gz')}`;
    assert.equal((await kubectl(`cozy platform status -o json ${offline}`)).json.requested, 'v1.6.2');
    assert.match((await kubectl(`cozy workloads list -o csv ${offline}`)).stdout, /^\w+,/);
    assert.match((await kubectl(`cozy platform check --only stamp -o junit ${offline}`)).stdout, /<testcase /);
    assert.match((await kubectl(`cozy platform check --only stamp -o markdown ${offline}`)).stdout, /^#/);
    for (const command of ['platform upgrade', 'node roll', 'extension repair'])
      assert.match((await kubectl(`cozy ${command} --help`)).stdout, /USAGE/);
    assert.match((await kubectl('__complete cozy migrate ver')).stdout, /^verify\b/);
  }

  it('from `npm pack` migrates, reports and completes', async () => {
    const file = npm(ROOT, 'pack', '--silent', '--pack-destination', sandbox.home).trim().split('\n').at(-1);
    install(at(file));
    await assertWorks({ node: process.execPath });
  });

  it('from a git URL does so', async () => {
    install('--install-links', `git+${pathToFileURL(ROOT).href}`);
    await assertWorks({ node: process.execPath });
  });

  it('from the archive does so without Node.js, linked as krew links it', async () => {
    npm(ROOT, 'run', 'pack');
    const [{ uri, sha256, bin }] = parse(readFileSync(path.join(ROOT, 'release/cozy.yaml'), 'utf8')).spec.platforms;
    const archive = readFileSync(new URL(uri));
    assert.equal(createHash('sha256').update(archive).digest('hex'), sha256);
    mkdirSync(at('store'));
    execFileSync('tar', ['-xz'], { cwd: at('store'), input: archive });
    assert.match(readFileSync(at('store/node/LICENSE'), 'utf8'), /Node\.js/);
    assert.match(readFileSync(at('store/dist/THIRD_PARTY_LICENSES'), 'utf8'), /@oclif\/core/);
    await assertWorks({ 'kubectl-cozy': at('store', bin), 'kubectl_complete-cozy': 'kubectl-cozy' });
  });
});
