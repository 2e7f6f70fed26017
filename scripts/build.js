// Bundles the plugin into dist/, one entry for each command, and writes oclif.manifest.json.
import { build } from 'esbuild';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { licencesOf } from './licences.js';
import { writeManifest } from './manifest.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const commands = readdirSync(`${root}src/commands`, { recursive: true }).filter((file) => file.endsWith('.ts'));

// KubeConfig imports these for methods that the plugin never calls: it parses kubeconfigs, dials proxies and sends
// requests itself. Loading them would cost more than the rest of a short command.
const UNUSED_BY_KUBECONFIG = /^(node-fetch|js-yaml|hpagent|socks-proxy-agent|\.\/gen\/index\.js)$/;
const slimKubeConfig = {
  name: 'slim-kubeconfig',
  setup(bundler) {
    bundler.onResolve({ filter: UNUSED_BY_KUBECONFIG }, ({ importer }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path: 'unused', namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /^unused$/, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

rmSync(`${root}dist`, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['src/main.ts', 'src/complete.ts', ...commands.map((file) => `src/commands/${file}`)],
  outdir: 'dist',
  outbase: 'src',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
  // Optional in the libraries that name them.
  external: ['typescript', 'bufferutil', 'utf-8-validate'],
  // The CommonJS libraries in the bundle call require() for Node's own modules.
  banner: {
    js: "import{createRequire as __requireFrom}from'node:module';const require=__requireFrom(import.meta.url);",
  },
  plugins: [slimKubeConfig],
});
writeFileSync(`${root}dist/THIRD_PARTY_LICENSES`, licencesOf(root, Object.keys(metafile.inputs)));
await writeManifest(root);
