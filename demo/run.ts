// npm run demo [-- SCENE...] [--shell]: plays scenes on a throw-away control plane.
// A scene is a file in scenes/ that exports `title`, `setUp(stage)` and `play(stage)`, and perhaps `tearDown()`.
import { readdirSync } from 'node:fs';
import { parseArgs } from 'node:util';
import chalk from 'chalk';
import { runMain } from '../test/support/run-main.ts';
import { Sandbox } from '../test/support/sandbox.ts';
import { Stage } from './stage.ts';

const files = readdirSync(new URL('scenes', import.meta.url)).sort();
const scenes = new Map(files.map((file) => [file.replace(/^\d+-|\.ts$/g, ''), file]));

function chosenScenes(names, shell) {
  const unknown = names.find((name) => !scenes.has(name));
  if (unknown) throw new Error(`There is no scene "${unknown}". Choose from: ${[...scenes.keys()].join(', ')}.`);
  return names.length ? names : [...scenes.keys()].slice(0, shell ? 1 : undefined);
}

async function main() {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { shell: { type: 'boolean' } } });
  const names = chosenScenes(positionals, values.shell);
  console.log('Starting etcd and kube-apiserver on loopback. Your own kubeconfig and cluster are not touched.');
  const stage = new Stage(await new Sandbox().start());
  let scene;
  for (const name of names) {
    scene = await import(`./scenes/${scenes.get(name)}`);
    console.log(`\n${chalk.bold.cyan(`━━ ${scene.title} ━━`)}`);
    await scene.setUp(stage);
    await scene.play(stage);
    await scene.tearDown?.();
  }
  if (values.shell) {
    await scene.setUp(stage);
    stage.say('The cluster is back where the scene began, and this shell is on it. `exit` removes it.');
    await stage.openShell();
  } else {
    stage.say(`Try it yourself: npm run demo -- --shell [${[...scenes.keys()].join('|')}]`);
  }
}

await runMain(main);
