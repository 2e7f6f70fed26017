import assert from 'node:assert/strict';
import { renderedBy } from '../../src/lib/helm/manifest.ts';
import { idFor } from '../../src/lib/kube/objects.ts';

const idsIn = (manifest, more) =>
  renderedBy('Secret shop/record', { namespace: 'shop', manifest, ...more }).map((one) => idFor(one, one));

describe("the objects of a release's manifest", () => {
  for (const [style, manifest, ...expected] of [
    ['empty documents', '---\n# Source: app/off.yaml\n---\n'],
    [
      'keys in any order',
      'metadata:\n\n  # why\n  name: "007" # quoted\nspec:\n  kind: Other\nkind: Service\napiVersion: v1',
      'Service shop/007',
    ],
    [
      'a name that looks like a number',
      'apiVersion: v1\nkind: Service\nmetadata: {name: 1e3, namespace: blog}',
      'Service blog/1e3',
    ],
    ['CRLF', 'apiVersion: v1\r\nkind: Service\r\nmetadata:\r\n  name: web\r\n', 'Service shop/web'],
    ['JSON', '{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}}', 'Service shop/web'],
    [
      'an anchor outside the head',
      'x: &n web\napiVersion: v1\nkind: Service\nmetadata:\n  name: *n',
      'Service shop/web',
    ],
    [
      'a List',
      'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Service, metadata: {name: web}}',
      'Service shop/web',
    ],
    [
      'a manifest inside a value',
      'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  all: |\n    ---\n    kind: Pod\n',
      'ConfigMap shop/web',
    ],
  ]) {
    it(`are found with ${style}`, () => assert.deepEqual(idsIn(manifest), expected));
  }

  it('include those of its hooks', () => {
    const hooks = [{ manifest: 'apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: init' }];
    assert.deepEqual(idsIn('', { hooks }), ['Job shop/init']);
  });

  it('are refused, with nothing quoted, if it is not YAML', () => {
    assert.throws(() => idsIn('password: [hunter2'), {
      message: 'Secret shop/record cannot be decoded: its manifest is not YAML',
    });
  });
});
