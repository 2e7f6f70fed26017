// A real terminal for the tests of prompts and live output.
import { execFileSync } from 'node:child_process';
import { eventually } from './eventually.ts';
import { findTmux } from './programs.ts';

/** Runs a shell command line in a tmux server of its own. When it ends, the screen shows `[exit N]`. */
export function openTerminal(sandbox, commandLine, { columns = 120, rows = 50, env = {} } = {}) {
  const socket = `${sandbox.home}/tmux`;
  const program = findTmux();
  const tmux = (...args) =>
    execFileSync(program, ['-u', '-f', '/dev/null', '-S', socket, ...args], {
      env: { ...sandbox.env, SHELL: '/bin/sh', ...env },
      cwd: sandbox.home,
      encoding: 'utf8',
    });
  // The trap lets the shell outlive a Ctrl-C, to print the exit code.
  const script = `trap : INT; ${commandLine}; echo "[exit $?]"; sleep 120`;
  tmux('new-session', '-d', '-x', String(columns), '-y', String(rows), 'sh', '-c', script);
  const screen = ({ colours = false } = {}) => tmux('capture-pane', '-p', '-S', '-', ...(colours ? ['-e'] : []));
  return {
    screen,
    /** Keys by tmux's names: `y`, `Enter`, `Space`, `Down`, `C-c`. */
    press: (...keys) => tmux('send-keys', ...keys),
    /** Returns the screen once it shows `pattern`. */
    async shows(pattern) {
      await eventually(`${pattern} on the screen`, () => pattern.test(screen()), 30).catch((error) => {
        throw new Error(`${error.message}:\n${screen()}`);
      });
      return screen();
    },
    close: () => tmux('kill-server'),
  };
}
