// helm-controller, real or a stand-in, with nothing else of Flux. A stand-in for a node binds claims and completes Jobs,
// unless they are held.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePorts } from '../support/control-plane.ts';
import { startLoop } from '../support/platform/control-loop.ts';
import { Machine } from '../support/platform/machine.ts';
import { startController } from '../support/platform/real-controllers.ts';
import { sha256 } from '../support/platform/registry.ts';
import { HelmController } from '../support/platform/stand-ins/helm-controller.ts';
import { ROOT } from '../support/sandbox.ts';
import { idOf } from '../support/store.ts';

export const CHART = path.join(ROOT, 'test/fixtures/charts/database');
const FLUX_KINDS = ['HelmRelease', 'ExternalArtifact', 'HelmChart', 'OCIRepository'];
const PROGRAMS = ['helm-controller', 'flux-plunger'];

class Flux {
  /** Ids of the claims and Jobs that never become ready. */
  held = new Set();

  constructor(sandbox) {
    this.sandbox = sandbox;
  }

  /** `pass` runs beside the node's. */
  async start(pass) {
    const { store, plane } = this.sandbox;
    await this.sandbox.reset([], { serve: FLUX_KINDS });
    const list = async (kind) => (await store.list(kind)).filter((each) => !this.held.has(idOf(each)));
    const machine = new Machine({ store: { list, patch: (id, patch) => store.patch(id, patch) } });
    this.loop = startLoop(plane, () => Promise.all([machine.pass(), pass?.(), sleep(300)]));
    return this;
  }

  async stop() {
    await this.loop?.stop();
  }
}

export class StandInFlux extends Flux {
  start() {
    this.controller = new HelmController(this.sandbox, new Map([[sha256(CHART), CHART]]));
    return super.start(() => this.controller.pass());
  }

  async stop() {
    await super.stop();
    await this.controller?.stop();
  }

  artifact() {
    return { artifact: { digest: sha256(CHART) } };
  }
}

/** Its charts come from a server on loopback. */
export class RealFlux extends Flux {
  #archives = new Map();

  constructor(sandbox, folder) {
    super(sandbox);
    if (!folder) throw new Error(`Set KUBECTL_COZY_CONTROLLERS to a folder that holds ${PROGRAMS.join(' and ')}.`);
    const missing = PROGRAMS.filter((name) => !existsSync(path.join(folder, name)));
    if (missing.length) throw new Error(`KUBECTL_COZY_CONTROLLERS names ${folder}, which lacks ${missing.join(', ')}`);
    this.folder = folder;
  }

  async start() {
    const { sandbox } = this;
    await super.start();
    for (const version of ['1.0.0', '1.1.0']) {
      await sandbox.helm(['package', CHART, '--version', version]);
      this.#archives.set(`/${version}`, readFileSync(path.join(sandbox.home, `database-${version}.tgz`)));
    }
    this.server = http.createServer((request, response) => response.end(this.#archives.get(request.url)));
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    await this.startController();
    return this;
  }

  async startController() {
    const [port] = await freePorts(1);
    startController(this.sandbox.plane, this.folder, 'helm-controller', {
      'metrics-addr': 0,
      'health-addr': `127.0.0.1:${port}`,
      'feature-gates': 'ExternalArtifact=true',
      'requeue-dependency': '3s',
      'max-retry-delay': '20s',
      concurrent: 30,
    });
  }

  killController() {
    return this.sandbox.plane.stopProgram('helm-controller');
  }

  startPlunger() {
    const options = { 'metrics-bind-address': 0, 'health-probe-bind-address': 0 };
    startController(this.sandbox.plane, this.folder, 'flux-plunger', options);
  }

  async stop() {
    for (const name of PROGRAMS) await this.sandbox.plane.stopProgram(name);
    this.server?.close().closeAllConnections();
    await super.stop();
  }

  artifact(version) {
    const digest = sha256(this.#archives.get(`/${version}`));
    const url = `http://127.0.0.1:${this.server.address().port}/${version}`;
    return { artifact: { url, digest, revision: digest, path: version, lastUpdateTime: '2026-01-01T00:00:00Z' } };
  }
}
