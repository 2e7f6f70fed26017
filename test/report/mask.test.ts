import assert from 'node:assert/strict';
import fc from 'fast-check';
import { MASK } from '../../src/lib/base/hidden.ts';
import { maskObject, maskText } from '../../src/lib/report/mask.ts';

const masked = (values) => maskObject('HelmRelease', { spec: { values } }).spec.values;

describe('masking', () => {
  it('hides a credential wherever it stands', () => {
    const values = {
      users: [{ password: 'marker' }, { password: 70707 }],
      passwords: { alice: 'marker' },
      tokens: ['marker'],
      s3: { secretKey: 'marker', AWS_SECRET_ACCESS_KEY: 'marker', clientSecret: 'marker' },
      env: [{ name: 'DB_PASSWORD', value: 'marker' }],
      spellings: { dbPass: 'marker', adminPwd: 'marker', basicAuth: 'marker', vpnPsk: 'marker', 'api-key': 70707 },
      args: ['--password', 'marker', '--token=marker'],
      extraObjects: [{ kind: 'Secret', data: { dns: 'marker' } }, { stringData: { dns: 'marker' } }],
      alerts: { webhookUrl: 'https://chat.example/marker', webhook: { url: 'https://chat.example/marker' } },
      ini: '[db]\npassword = two marker words\nhost = db',
      urls: ['see postgres://app:mar@marker@db:5432/shop'],
    };
    assert.doesNotMatch(JSON.stringify(masked(values)), /marker|70707/);
    assert.equal(masked(values).urls[0], `see postgres://${MASK}@db:5432/shop`);
  });

  it('leaves references, empty texts and all else', () => {
    const values = {
      password: '',
      passwordSecretRef: { name: 'db', key: 'pw' },
      tokenFile: '/run/token',
      nodeGroups: { 'token-api': { instanceType: 'u1.medium' } },
      image: 'oci://registry.example:5000/app@sha256:0a',
      limits: null,
      tokenTTL: 60,
      existingSecret: 'db',
      authEnabled: true,
      bypass: 'proxy',
    };
    assert.deepEqual(masked(values), values);
  });

  for (const [text, expected] of [
    ['https://marker@git.example/repo', 'https://(hidden)@git.example/repo'],
    ['oci://ann:marker@registry.example/app@sha256:0a', 'oci://(hidden)@registry.example/app@sha256:0a'],
    ['\x1b[36mpassword\x1b[0m=\x1b[1mmarker\x1b[0m', 'password=(hidden)'],
    ['s3://key:mar/ker@bucket/a', 's3://(hidden)@bucket/a'],
    ['Get "https://s3.example/a?X-Amz-Signature=marker&b=1": EOF', 'Get "https://s3.example/a?(hidden)": EOF'],
    ['(see https://a.example/#access_token=marker).', '(see https://a.example/#(hidden)).'],
    ['https://hooks.slack.com/services/T0/B0/marker', 'https://hooks.slack.com/(hidden)'],
    ['https://discord.com/api/webhooks/1/marker', 'https://discord.com/api/webhooks/(hidden)'],
    ['https://api.telegram.org/bot1:marker/send', 'https://api.telegram.org/(hidden)'],
    ['host=db password=marker user=a', 'host=db password=(hidden) user=a'],
    ['map[password:marker user:a]', 'map[password:(hidden) user:a]'],
    ['patch {"apiToken":"mar ker","a":1}', 'patch {"apiToken":"(hidden)","a":1}'],
    ['patch "{\\"password\\":\\"marker\\"}"', 'patch "{\\"password\\":\\"(hidden)\\"}"'],
    ['spec.password: Invalid value: "marker": too short', 'spec.password: Invalid value: "(hidden)": too short'],
    ['sent Bearer eyJhbGci.marker', 'sent Bearer (hidden)'],
    ['-----BEGIN EC PRIVATE KEY-----\nmarker\n', '-----BEGIN EC PRIVATE KEY-----(hidden)'],
  ]) {
    it(`gives ${expected}`, () => assert.equal(maskText(text), expected));
  }

  it('leaves the causes in messages readable', () => {
    for (const text of [
      'failed to get token: connection refused',
      'secret "db" not found',
      'cannot read the Secret: tenant-a/db is absent',
      'Post "https://cert-manager-webhook.cert-manager.svc:443/validate": EOF',
      'oci://registry.example:5000/app@sha256:0a',
      'https://[2001:db8::1]:6443/api and https://docs.example/page#part',
    ])
      assert.equal(maskText(text), text);
  });

  it('leaves a text with no credential as it is, with its control characters', () => {
    const text = '\x1b[1mno such key\x1b[0m: \x1bAlice';
    assert.equal(maskText(text), text);
  });

  it('changes nothing in a text that is masked already', () => {
    const part = fc.constantFrom(
      'https://',
      'a',
      'u:p1@',
      'hooks.x/',
      '?q=1',
      ' ',
      '"',
      'token=',
      'password: ',
      '.',
      '\n',
    );
    fc.assert(
      fc.property(fc.array(part), (parts) => {
        const once = maskText(parts.join(''));
        assert.equal(maskText(once), once);
      }),
    );
  });

  it("hides all of a Secret's data, and kubectl's copy of it", () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"data":{"a":"marker"}}' };
    const secret = maskObject('Secret', { metadata: { annotations }, data: { a: 'marker' } });
    assert.deepEqual(secret.data, { a: MASK });
    assert.doesNotMatch(JSON.stringify(secret), /marker/);
  });
});
