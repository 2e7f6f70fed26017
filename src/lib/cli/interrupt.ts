import { once } from '../base/collections.ts';
import { EXIT, Interrupted } from '../base/errors.ts';
import { childController } from '../base/signals.ts';

/** The first Ctrl-C lets a command give back its lock and say where it stopped; a second ends it at once. */
export const watchForInterrupt = once((): AbortSignal => {
  const controller = childController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // A closed terminal hangs up twice, through the shell and through the kernel. That is not impatience.
      if (controller.signal.aborted && name !== 'SIGHUP') process.exit(EXIT.interrupted);
      controller.abort(new Interrupted());
    });
  }
  return controller.signal;
});
