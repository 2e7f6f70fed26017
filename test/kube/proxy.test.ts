import assert from 'node:assert/strict';
import { proxyFor } from '../../src/lib/kube/proxy-choice.ts';

describe('the choice of a proxy', () => {
  const PROXY = 'http://proxy.example:3128';
  for (const [server, exemptions, proxied] of [
    ['api.example.org', '', true],
    ['api.example.org', '*', false],
    ['api.example.org', 'other.test, EXAMPLE.org', false],
    ['api.example.org', 'ample.org', true],
    ['example.org', '.example.org', true],
    ['api.example.org:6443', 'api.example.org:6443', false],
    ['api.example.org:6443', 'api.example.org:443', true],
    ['192.0.2.7', '192.0.2.0/28', false],
    ['192.0.2.17', '192.0.2.0/28', true],
    ['[2001:db8::1]', '2001:db8::/32', false],
    ['localhost', '', false],
  ]) {
    it(`${proxied ? 'takes' : 'passes'} it for ${server} with NO_PROXY="${exemptions}"`, () => {
      const chosen = proxyFor(new URL(`https://${server}`), undefined, { HTTPS_PROXY: PROXY, no_proxy: exemptions });
      assert.equal(chosen, proxied ? PROXY : undefined);
    });
  }

  it("puts the kubeconfig's own before the environment's", () => {
    assert.equal(proxyFor(new URL('https://localhost'), PROXY, { HTTPS_PROXY: 'http://other', NO_PROXY: '*' }), PROXY);
  });
});
