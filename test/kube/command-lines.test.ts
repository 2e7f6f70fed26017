import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { aimCommandLines, helm, kubectlLine } from '../../src/lib/kube/command-lines.ts';

describe('a command to paste', () => {
  afterEach(() => aimCommandLines([]));

  it('reaches kubectl word for word, whatever the words hold', () => {
    const groups = fc.sample(fc.string({ unit: fc.constantFrom(...`a '"$\`\\;*~{#!`) }), 100);
    aimCommandLines(groups.map((group) => ['as-group', group]));
    const line = kubectlLine('get pods').replace('kubectl', String.raw`printf '%s\n'`);
    const expected = ['get', 'pods', ...groups.flatMap((group) => ['--as-group', group]), ''];
    assert.equal(execFileSync('sh', ['-c', line], { encoding: 'utf8' }), expected.join('\n'));
  });

  it("names the context, in each program's own words and never to the program in a pod", () => {
    aimCommandLines([['context', 'prod']]);
    assert.equal(kubectlLine('exec p -- ls'), 'kubectl exec p --context prod -- ls');
    assert.equal(helm('rollback db 3'), '`helm rollback db 3 --kube-context prod`');
  });
});
