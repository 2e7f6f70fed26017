import { EXIT, Interrupted } from '../base/errors.ts';
import { childController } from '../base/signals.ts';

/** The first Ctrl-C lets a command give back its lock and say where it stopped; a second ends it at once. */
export function watchForInterrupt(): AbortSignal {
  const controller = childController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      if (controller.signal.aborted) process.exit(EXIT.interrupted);
      controller.abort(new Interrupted());
    });
  }
  return controller.signal;
}
