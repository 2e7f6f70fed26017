// npm run picture: runs an upgrade in a real terminal, on a throw-away control plane, and saves its screen for the README.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import Anser from 'anser';
import { eventually } from '../test/support/eventually.ts';
import { database, Platform, tenantCluster } from '../test/support/platform/index.ts';
import { runMain } from '../test/support/run-main.ts';
import { ROOT, Sandbox } from '../test/support/sandbox.ts';
import { openTerminal } from '../test/support/tmux.ts';

const COLUMNS = 110;
const CELL = { width: 8.4, height: 18 };
const MARGIN = 16;
const COLOURS = { 'ansi-red': '#ff7b72', 'ansi-green': '#56d364', 'ansi-yellow': '#e3b341', 'ansi-cyan': '#56d4dd' };
const COMMAND = 'kubectl cozy platform upgrade --to v1.7.3 --chart $MIRROR';

function span({ content, fg, decorations }) {
  const weight = decorations.includes('bold') ? ' font-weight="bold"' : '';
  const fill = decorations.includes('dim') ? '#8b949e' : (COLOURS[fg] ?? '#e6edf3');
  return `<tspan fill="${fill}"${weight}>${Anser.escapeForHtml(content)}</tspan>`;
}

function svgOf(lines) {
  const rows = lines.map((line, index) => {
    const spans = Anser.ansiToJson(line, { use_classes: true, remove_empty: true }).map(span);
    return `<text x="${MARGIN}" y="${MARGIN + (index + 0.8) * CELL.height}" xml:space="preserve">${spans.join('')}</text>`;
  });
  const size = `width="${COLUMNS * CELL.width + 2 * MARGIN}" height="${lines.length * CELL.height + 2 * MARGIN}"`;
  const font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<rect ${size} rx="8" fill="#0d1117"/>\n${rows.join('\n')}\n</svg>\n`;
}

await runMain(async () => {
  const sandbox = await new Sandbox().start();
  const platform = await Platform.install(sandbox, { apps: [database(), tenantCluster()] });
  const terminal = openTerminal(sandbox, COMMAND, {
    columns: COLUMNS,
    env: { ...platform.env, MIRROR: platform.chart },
  });
  const shows = (pattern) => eventually(`${pattern} on the screen`, () => pattern.test(terminal.screen()), 600);
  try {
    await shows(/\(y\/N\)/);
    terminal.press('y', 'Enter');
    await shows(/\[exit 0\]/);
    const screen = terminal.screen({ colours: true }).replaceAll(sandbox.home, '~').split('\n');
    const asked = screen.findIndex((line) => /[✔?].*Upgrade/.test(Anser.ansiToText(line)));
    const run = screen.slice(
      asked,
      screen.findIndex((line) => line.includes('[exit 0]')),
    );
    const cut = `\x1b[2m… ${asked} lines of findings and planned changes …`;
    writeFileSync(path.join(ROOT, 'docs/upgrade.svg'), svgOf([`\x1b[1m$ ${COMMAND}`, cut, ...run]));
    console.log(terminal.screen());
  } finally {
    terminal.close();
    await platform.stop();
  }
});
