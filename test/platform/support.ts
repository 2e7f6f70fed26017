import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { familyOf, sendSignal } from '../../src/lib/base/processes.ts';
import { useSandbox } from '../support/hooks.ts';
import { Platform } from '../support/platform/index.ts';
import { PLUGIN } from '../support/sandbox.ts';

export const PLATFORM = 'HelmRelease cozy-system/cozystack-platform';
export const STATE = 'ConfigMap cozy-system/kubectl-cozy-platform-upgrade';

export const OPERATOR = 'Deployment cozy-system/cozystack-operator';
export const UNTOUCHED = { operator: 'v1.6.2', fetched: 'v1.6.2', packages: 'v1.6.2', stamp: 54, suspended: [] };
export const HELD = { packages: 'v1.6.2', suspended: ['cozystack-platform'] };
/** Migration 56 changes what the cluster's release renders. */
export const HELD_WITH_CLUSTER = { ...HELD, suspended: ['cozystack-platform', 'kubernetes-prod'] };
export const ARRIVED = { packages: 'v1.7.3', stamp: 61, images: { dashboard: '1.7.3' }, suspended: [], notReady: [] };

export const FREE = { suspended: [], frozen: undefined };

export const reasonsOf = (findings) => findings.map(({ reason }) => reason);

/**
 * Call it inside `describe`. Each test starts with `await scene.install(options)`. However it ends, no claim or worker
 * may be lost, and no chart may have been let in before its migrations.
 */
export function useScene() {
  const sandbox = useSandbox();
  // A wait can outlast the server's idle connections, so a request can meet one that is just being closed.
  const environment = () => ({ ...scene.platform.env, KUBECTL_COZY_RETRIES: '4' });
  const scene = {
    sandbox,
    async install(options) {
      return (scene.platform = await Platform.install(sandbox, options));
    },

    toV173: () => `--to v1.7.3 --chart ${scene.platform.chart}`,
    stageOf: async () => (await sandbox.store.get(STATE))?.data.stage,
    containerOf: async (id) => (await sandbox.store.get(id)).spec.template.spec.containers[0],

    /** `platform upgrade` with consent. `elsewhere` runs it with nothing of the earlier runs at hand. */
    upgrade(flags, { exit, elsewhere, env } = {}) {
      const home = elsewhere && { HOME: mkdtempSync(sandbox.plane.file('elsewhere-')) };
      return sandbox.cozy(`platform upgrade --yes -o json ${flags}`, {
        exit,
        env: { ...environment(), ...home, ...env },
      });
    },

    /** Runs it until `moment` has come, and then kills it with the helm that it has started. */
    async kill(flags, moment) {
      const env = { ...sandbox.env, ...environment() };
      const child = spawn(PLUGIN, `platform upgrade --yes ${flags}`.split(' '), {
        env,
        detached: true,
        stdio: 'ignore',
      });
      const ended = once(child, 'exit');
      const early = await Promise.race([moment.then(() => false), ended]);
      assert.ok(!early, `it ended with ${early[0]} before it could be killed`);
      for (const pid of familyOf(child.pid)) sendSignal(pid, 'SIGKILL');
      await ended;
    },

    /** Compares only the facts, and the images, that are given. */
    async expect({ images = {}, ...expected }) {
      const facts = await scene.platform.facts();
      assert.deepEqual(facts, { ...facts, ...expected, images: { ...facts.images, ...images } });
    },
  };

  afterEach('stop the platform', async () => {
    if (!scene.platform) return;
    try {
      await scene.expect({ lost: [], unmigrated: [] });
    } finally {
      await scene.platform.stop();
      scene.platform = undefined;
    }
  });
  return scene;
}
