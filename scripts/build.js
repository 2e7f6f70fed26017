// Builds dist/ and oclif.manifest.json. docs/architecture.md says what each file is for.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { licencesOf } from './licences.js';
import { writeManifest } from './manifest.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const commands = readdirSync(`${root}src/commands`, { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => file.replace(/\.ts$/, '').replaceAll(path.sep, '/'));

// KubeConfig imports these for methods that the plugin never calls: it parses kubeconfigs, dials proxies and sends
// requests and refreshes oidc tokens itself. Loading them would cost more than the rest of a short command.
const UNUSED_BY_KUBECONFIG = /^(node-fetch|js-yaml|hpagent|socks-proxy-agent|openid-client|\.\/gen\/index\.js)$/;
const slimKubeConfig = {
  name: 'slim-kubeconfig',
  setup(bundler) {
    bundler.onResolve({ filter: UNUSED_BY_KUBECONFIG }, ({ importer }) =>
      /client-node.dist.(config|oidc_auth)\.js$/.test(importer) ? { path: 'unused', namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /^unused$/, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

// Half of all the code, and only a prompt, an exec or a proxy needs it.
const SET_APART = ['inquirer', 'ws', 'socks-proxy-agent', 'https-proxy-agent'];
const setApart = {
  name: 'set-apart',
  setup(bundler) {
    const filter = new RegExp(`^(${SET_APART.join('|')})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path: `./libraries/${path}.cjs`, external: true }));
  },
};

const shared = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  logLevel: 'warning',
  metafile: true,
  // Optional in the libraries that name them.
  external: ['typescript', 'bufferutil', 'utf-8-validate'],
};

/** The plugin in one file, in which a command's modules run only when it is asked for. */
function buildBundle() {
  const loaders = commands.map((name) => `'${name}': () => require('./commands/${name}.ts')`);
  const contents = `export { main } from './main.ts'; export const commands = { ${loaders} };`;
  return build({
    ...shared,
    stdin: { contents, resolveDir: `${root}src` },
    outfile: 'dist/bundle.js',
    format: 'iife',
    globalName: 'bundle',
    banner: { js: "(function(require){'use strict';" },
    footer: { js: 'return bundle})' },
    // A script that is run from bytecode has no import().
    supported: { 'dynamic-import': false },
    plugins: [slimKubeConfig, setApart],
  });
}

/** esbuild escapes all but regular expressions. Pure ASCII can be read as Latin-1, which is several times faster. */
function escapeToAscii(file) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(file, readFileSync(file, 'utf8').replace(/[\u0080-\uffff]/g, escape));
}

function buildLibrary(name) {
  const stdin = { contents: `export * from '${name}';`, resolveDir: root };
  return build({ ...shared, stdin, outfile: `dist/libraries/${name}.cjs` });
}

/** oclif looks for one file for each command. */
function writeCommandFile(name) {
  const file = `${root}dist/commands/${name}.cjs`;
  const loader = `${'../'.repeat(name.split('/').length)}load.cjs`;
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, `module.exports = require('${loader}').bundle.commands['${name}']();\n`);
}

rmSync(`${root}dist`, { recursive: true, force: true });
const results = await Promise.all([
  buildBundle(),
  ...SET_APART.map(buildLibrary),
  ...['load', 'complete'].map((name) =>
    build({ ...shared, entryPoints: [`src/${name}.ts`], outfile: `dist/${name}.cjs` }),
  ),
]);
escapeToAscii(`${root}dist/bundle.js`);
commands.forEach(writeCommandFile);
const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(`${root}dist/THIRD_PARTY_LICENSES`, licencesOf(root, inputs));
await writeManifest(root);
execFileSync(process.execPath, [`${root}scripts/warm-up.js`], { stdio: 'pipe' });
