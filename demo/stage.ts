import { spawn } from 'node:child_process';
import { once } from 'node:events';
import chalk from 'chalk';

/** What a scene has to work with: the sandbox, a voice, and commands that run in front of the user. */
export class Stage {
  /** More environment variables for the scene's commands. */
  variables = {};

  constructor(sandbox) {
    this.sandbox = sandbox;
    this.store = sandbox.store;
  }

  get env() {
    const { TERM, NO_COLOR } = process.env;
    return { ...this.sandbox.env, ...this.variables, TERM, NO_COLOR };
  }

  say(text) {
    console.log(`\n${chalk.dim(text.replace(/^/gm, '# '))}`);
  }

  /** Shows a command line and runs it. The demo fails if it ends with another code than `exit`. */
  async run(commandLine, { exit = 0 } = {}) {
    console.log(chalk.bold(`$ ${commandLine}`));
    const options = { cwd: this.sandbox.home, env: this.env, stdio: ['ignore', 'inherit', 'inherit'] };
    const [code] = await once(spawn('sh', ['-c', commandLine], options), 'exit');
    if (code !== exit) throw new Error(`"${commandLine}" ended with ${code}, not ${exit}`);
    if (code) console.log(chalk.dim(`(exit ${code})`));
  }

  async openShell() {
    const shell = process.env.SHELL || 'sh';
    process.removeAllListeners('SIGINT').on('SIGINT', () => {});
    await once(spawn(shell, [], { cwd: this.sandbox.home, env: this.env, stdio: 'inherit' }), 'exit');
  }
}
