import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { aimCommandLines, kubectl } from '../../src/lib/kube/command-lines.ts';

describe('a command to paste', () => {
  afterEach(() => aimCommandLines([]));

  it('reaches kubectl word for word, whatever the words hold', () => {
    const groups = fc.sample(fc.string({ unit: fc.constantFrom(...`a '"$\`\\;*~{#!`) }), 100);
    aimCommandLines(groups.map((group) => ['as-group', group]));
    const line = kubectl('get pods').replace('kubectl', String.raw`printf '%s\n'`);
    const expected = [...groups.flatMap((group) => ['--as-group', group]), 'get', 'pods', ''];
    assert.equal(execFileSync('sh', ['-c', line], { encoding: 'utf8' }), expected.join('\n'));
  });

  it('names the context before anything that could run by itself', () => {
    aimCommandLines([['context', 'prod']]);
    assert.equal(kubectl('exec p -- ls'), 'kubectl --context prod exec p -- ls');
    assert.equal(kubectl(['cozy', 'undo', 'a b']), "kubectl cozy --context prod undo 'a b'");
  });
});
