import assert from 'node:assert/strict';
import { storageOf } from '../../src/lib/helm/flux.ts';
import { objectSetOf } from '../../src/lib/helm/object-sets.ts';
import { installedOf } from '../../src/lib/helm/revisions.ts';
import { condition, object } from '../support/objects.ts';

describe("a HelmRelease's storage", () => {
  const history = [
    { name: 'old', version: 9 },
    { name: 'new', version: 10 },
  ];
  // printf 'a%.0s' $(seq 54) | sha256sum
  const shortened = `${'a'.repeat(40)}-a3f01b693925`;
  const cases = [
    ['by default', {}, {}, 'helm shop/web'],
    ['with a target namespace', { targetNamespace: 'prod' }, {}, 'helm shop/prod-web'],
    ['when named', { targetNamespace: 'prod', releaseName: 'site', storageNamespace: 'vault' }, {}, 'helm vault/site'],
    ['with a name of 53 characters', { releaseName: 'a'.repeat(53) }, {}, `helm shop/${'a'.repeat(53)}`],
    ['with a longer name', { releaseName: 'a'.repeat(54) }, {}, `helm shop/${shortened}`],
    ['before a move is made', { storageNamespace: 'next' }, { storageNamespace: 'vault', history }, 'helm vault/new'],
    ['with half a status', {}, { storageNamespace: 'vault' }, 'helm shop/web'],
    ['in another cluster', { kubeConfig: { secretRef: { name: 'admin' } } }, {}, 'remote shop/web'],
  ];
  for (const [when, spec, status, expected] of cases) {
    it(`is found ${when}`, () => {
      const { type, namespace, release } = storageOf(object('HelmRelease', 'shop/web', { spec, status }));
      assert.equal(`${type} ${namespace}/${release}`, expected);
    });
  }
});

describe('the installed revision', () => {
  for (const [statuses, expected] of [
    ['failed', undefined],
    ['deployed deployed', 2],
    ['deployed superseded failed pending-rollback unknown', 1],
    ['deployed uninstalled failed', undefined],
    ['uninstalled deployed', 2],
  ]) {
    it(`of "${statuses}" is ${expected ?? 'none'}`, () => {
      const revisions = statuses.split(' ').map((status, index) => ({ revision: index + 1, status }));
      assert.equal(installedOf(revisions)?.revision, expected);
    });
  }
});

describe('an object set', () => {
  const succeeded = condition('Succeeded', true);
  for (const [expected, lifecycleState, ...conditions] of [
    ['superseded', 'Archived', succeeded],
    ['deployed', 'Active', succeeded, condition('Progressing', false)],
    ['failed', 'Active', condition('Progressing', true, { reason: 'Retrying' })],
    ['rolling-out', 'Active', condition('Progressing', true)],
  ]) {
    it(`can be ${expected}`, () => {
      const set = object('ClusterObjectSet', 'mesh-1', {
        spec: { revision: 1, lifecycleState },
        status: { conditions },
      });
      assert.equal(objectSetOf(set).status, expected);
    });
  }
});
