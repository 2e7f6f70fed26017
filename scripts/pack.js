// Writes to release/ an archive of the built plugin with the running Node.js, and its krew manifest.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { stringify } from 'yaml';
import { findNodeLicence, requireSelfContained } from './node-runtime.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const { name, version, description, files, bin } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
// In Go's words, which are krew's.
const platform = { os: process.platform, arch: { x64: 'amd64', ia32: '386' }[process.arch] ?? process.arch };
const archiveName = `${name}-v${version}-${platform.os}-${platform.arch}.tar.gz`;

function readOptions() {
  const text = { type: 'string' };
  const { values } = parseArgs({ options: { 'base-url': text, homepage: text, 'node-licence': text } });
  for (const option of ['base-url', 'homepage']) {
    const url = values[option];
    if (url !== undefined && !(/^https?:\/\//.test(url) && URL.canParse(url))) {
      throw new Error(`--${option}: "${url}" is not an HTTP(S) URL`);
    }
  }
  return values;
}

/** Only folders and plain files go in: krew refuses an archive that has a link. */
function writeArchive(archive, nodeLicence) {
  const stage = mkdtempSync(path.join(os.tmpdir(), `${name}-pack-`));
  const add = (source, place) => cpSync(path.resolve(root, source), path.join(stage, place), { recursive: true });
  try {
    for (const file of [...files, 'package.json', 'LICENSE']) add(file, file);
    for (const program of Object.keys(bin)) add('scripts/launcher.sh', program);
    add(process.execPath, 'node/node');
    cpSync(nodeLicence, path.join(stage, 'node/LICENSE'), { dereference: true });
    mkdirSync(path.dirname(archive), { recursive: true });
    const owner = platform.os === 'linux' ? ['--owner=0', '--group=0'] : [];
    execFileSync('tar', ['-czf', archive, ...owner, ...readdirSync(stage).sort()], {
      cwd: stage,
      // Or macOS adds a file of attributes for each.
      env: { ...process.env, COPYFILE_DISABLE: '1' },
    });
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

function krewManifest(archive, options) {
  const baseUrl = options['base-url']?.replace(/\/+$/, '');
  return {
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name: 'cozy' },
    spec: {
      version: `v${version}`,
      homepage: options.homepage,
      shortDescription: 'Migrate, upgrade and repair Cozystack clusters',
      description,
      caveats: `For tab completion, run:\n  ln -s ${name} "\${KREW_ROOT:-$HOME/.krew}/bin/kubectl_complete-cozy"\n`,
      platforms: [
        {
          selector: { matchLabels: platform },
          // krew wants an address even where --archive takes its place.
          uri: baseUrl ? `${baseUrl}/${archiveName}` : pathToFileURL(archive).href,
          sha256: createHash('sha256').update(readFileSync(archive)).digest('hex'),
          bin: name,
        },
      ],
    },
  };
}

try {
  const options = readOptions();
  if (process.platform === 'win32') throw new Error('there is no archive for Windows; install with npm there');
  requireSelfContained(process.execPath, process.config.variables);
  const archive = path.join(root, 'release', archiveName);
  writeArchive(archive, findNodeLicence(process.execPath, options['node-licence']));
  writeFileSync(path.join(root, 'release/cozy.yaml'), stringify(krewManifest(archive, options), { lineWidth: 0 }));
  console.log(`Wrote release/${archiveName} and release/cozy.yaml. To install them:`);
  console.log(`  kubectl krew install --manifest=release/cozy.yaml --archive=release/${archiveName}`);
} catch (error) {
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
}
