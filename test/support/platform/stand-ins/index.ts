// Stand-ins for the operator and Flux, so that `npm test` and the demo need neither. Where one disagrees with the real
// program, it is wrong: run the scenarios with KUBECTL_COZY_CONTROLLERS after changing it.
import { startLoop } from '../control-loop.ts';
import { HelmController } from './helm-controller.ts';
import { operatorPass, startOperator } from './operator.ts';
import { Sources } from './sources.ts';

export class StandIns {
  kinds = ['Package', 'PackageSource', 'OCIRepository', 'ArtifactGenerator', 'ExternalArtifact', 'HelmRelease'];
  #operatorRuns = false;
  #loop;

  constructor(sandbox, published) {
    this.sandbox = sandbox;
    this.sources = new Sources({ store: sandbox.store, ...published });
    this.helmController = new HelmController(sandbox, this.sources.charts);
  }

  /** With no arguments it stays down. */
  async restartOperator(args) {
    const { plane, store } = this.sandbox;
    this.#operatorRuns = false;
    if (args) await startOperator(store, args);
    this.#operatorRuns = args !== undefined;
    this.#loop ??= startLoop(plane, async () => {
      if (this.#operatorRuns) await operatorPass(store);
      await this.sources.pass();
      await this.helmController.pass();
    });
  }

  async stop() {
    await this.#loop?.stop();
    await this.helmController.stop();
  }
}
