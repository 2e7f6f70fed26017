import { EXIT, Failure } from './lib/base/errors.ts';
import { dispatch } from './lib/cli/dispatch.ts';
import { terminal } from './lib/cli/terminal.ts';

function fail(error: unknown): number {
  terminal.error(error);
  return error instanceof Failure ? error.exitCode : EXIT.failed;
}

/** `root` is the folder that has package.json and oclif.manifest.json. */
export async function main(argv: readonly string[], root: string): Promise<never> {
  terminal.watchForErrors();
  process.on('uncaughtException', (error) => void terminal.exit(fail(error)));
  return terminal.exit(await dispatch(argv, root).catch(fail));
}
