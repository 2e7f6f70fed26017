import assert from 'node:assert/strict';
import { MASK, maskObject } from '../../src/lib/report/mask.ts';

const masked = (values) => maskObject('HelmRelease', { spec: { values } }).spec.values;

describe('masking', () => {
  it('hides a credential wherever it stands', () => {
    const values = {
      users: [{ password: 'marker' }, { password: 70707 }],
      passwords: { alice: 'marker' },
      tokens: ['marker'],
      s3: { secretKey: 'marker', AWS_SECRET_ACCESS_KEY: 'marker', clientSecret: 'marker' },
      env: [{ name: 'DB_PASSWORD', value: 'marker' }],
      urls: ['see postgres://app:mar@marker@db:5432/shop'],
    };
    assert.doesNotMatch(JSON.stringify(masked(values)), /marker|70707/);
    assert.equal(masked(values).urls[0], `see postgres://app:${MASK}@db:5432/shop`);
  });

  it('leaves references, empty texts and all else', () => {
    const values = {
      password: '',
      passwordSecretRef: { name: 'db', key: 'pw' },
      tokenFile: '/run/token',
      nodeGroups: { 'token-api': { instanceType: 'u1.medium' } },
      image: 'oci://registry.example:5000/app@sha256:0a',
      limits: null,
    };
    assert.deepEqual(masked(values), values);
  });

  it("hides all of a Secret's data, and kubectl's copy of it", () => {
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"data":{"a":"marker"}}' };
    const secret = maskObject('Secret', { metadata: { annotations }, data: { a: 'marker' } });
    assert.deepEqual(secret.data, { a: MASK });
    assert.doesNotMatch(JSON.stringify(secret), /marker/);
  });
});
