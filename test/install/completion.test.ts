import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import { nameOf } from '../../src/lib/cli/catalog.ts';
import { complete } from '../../src/lib/cli/completion.ts';
import { useSandbox } from '../support/hooks.ts';
import { ROOT } from '../support/sandbox.ts';
import { commands, manifest } from './manifest.ts';

const wordsIn = (lines) => lines.map((line) => line.split('\t')[0]);
const offered = (line) => wordsIn(complete(line.split(' '), manifest));

describe('completion', () => {
  for (const [line, expected] of [
    ['mi', ['migrate', ':4']],
    ['migrate r', ['repair', 'run', ':4']],
    ['--context prod migrate -o json st', ['status', ':4']],
    ['migrate run --dr', ['--dry-run', ':4']],
    ['migrate status --dr', [':4']],
    ['migrate --dr', [':4']],
    ['migrate run -y --y', [':4']],
    ['migrate run --as-group a --as-g', ['--as-group', ':4']],
    ['migrate run -o ', ['table', 'wide', 'json', 'yaml', ':4']],
    ['migrate run --output=j', ['json', ':4']],
    ['workloads list --bucket-names p', ['prefixed', ':4']],
    ['migrate run --kubeconfig ', [':0']],
    ['migrate run --backup-dir ', [':16']],
    ['--context ', [':4']],
    ['migrate run ', [':4']],
    ['migrate run --dry-run=s', ['server', ':4']],
    ['migrate verify -- -', [':0']],
    ['nothing ', [':4']],
  ]) {
    it(`completes "${line}"`, () => assert.deepEqual(offered(line), expected));
  }

  it('offers every command and every flag', () => {
    for (const command of commands) {
      const [topic, verb] = nameOf(command).split(' ');
      assert.ok(offered('').includes(topic));
      if (verb) assert.ok(offered(`${topic} `).includes(verb));
      const flags = Object.values(command.flags).flatMap(({ name, hidden }) => (hidden ? [] : `--${name}`));
      assert.deepEqual(offered(`${nameOf(command)} -`), [...flags, '--help', ':4']);
    }
  });

  describe('through kubectl', () => {
    const sandbox = useSandbox();

    it('completes commands, flags and values, and asks the cluster nothing', async () => {
      await sandbox.reset();
      symlinkSync(path.join(ROOT, 'bin/complete.js'), path.join(sandbox.home, 'kubectl_complete-cozy'));
      const env = { PATH: `${sandbox.home}${path.delimiter}${sandbox.bin}` };
      const ask = async (line) => (await sandbox.run('kubectl', `__complete cozy ${line}`, { env })).stdout;
      assert.equal(await ask('mig'), `migrate\t${manifest.topics.migrate.description}\n:4\n`);
      assert.match(await ask('migrate run --dr'), /^--dry-run\tShow the plan.*\n:4\n$/);
      assert.equal(await ask('migrate run -o '), 'table\nwide\njson\nyaml\n:4\n');
      assert.equal(await ask('migrate run --output=y'), 'yaml\n:4\n');
      assert.deepEqual(sandbox.proxy.lines, []);
    });
  });
});
