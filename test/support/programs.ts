// Finds the real programs that the tests, the demo and the benchmark run, installing them outside the checkout if needed.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { download, KUBERNETES_VERSION, officialSources } from './downloads.ts';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm'];
const CONDA_PACKAGES = [
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  'etcd',
  'kubernetes-helm',
];

function locate(name, folders) {
  return folders.map((folder) => path.join(folder, name)).find((file) => existsSync(file));
}

/** The path of each program, by name. Throws, saying what to install, if one cannot be had. */
export async function findPrograms({ env = process.env, sources = officialSources(), log = console.error } = {}) {
  const cache = path.join(env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'kubectl-cozy', KUBERNETES_VERSION);
  const [conda, downloads] = [path.join(cache, 'conda'), path.join(cache, 'downloads')];
  const onPath = (env.PATH ?? '').split(path.delimiter).filter(Boolean);
  // Once the cache is filled it goes before PATH, whose kubectl may be of any age.
  const folders = [env.KUBEBUILDER_ASSETS, path.join(conda, 'bin'), downloads, ...onPath].filter(Boolean);
  const missing = () => PROGRAMS.filter((name) => !locate(name, folders));
  const failures = [];

  const micromamba = locate('micromamba', onPath);
  if (missing().length && micromamba) {
    log(`Installing ${CONDA_PACKAGES.join(' ')} from conda-forge into ${conda}`);
    const args = ['create', '--yes', '--quiet', '--prefix', conda, '--channel', 'conda-forge', ...CONDA_PACKAGES];
    const { status } = spawnSync(micromamba, args, { env, stdio: ['ignore', 2, 2] });
    if (status !== 0) failures.push(`micromamba ended with ${status}`);
  }
  for (const name of missing()) {
    log(`Downloading ${name} into ${downloads}`);
    await download(name, sources[name], downloads).catch((error) => failures.push(error.message));
  }
  if (missing().length) {
    throw new Error(
      [
        `Cannot find or install ${missing().join(', ')}.`,
        ...failures.map((failure) => `  ${failure}`),
        'Install micromamba and try again, or put these programs on PATH or in $KUBEBUILDER_ASSETS.',
      ].join('\n'),
    );
  }
  return Object.fromEntries(PROGRAMS.map((name) => [name, locate(name, folders)]));
}
