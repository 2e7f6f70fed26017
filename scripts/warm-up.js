// Takes the built plugin through a start, and saves the bytecode of all that ran.
import { fileURLToPath } from 'node:url';
import { bundle, saveBytecode } from '../dist/load.cjs';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const REFUSED_KUBECONFIG = 2;

process.on('exit', (code) => {
  if (code !== REFUSED_KUBECONFIG) return;
  saveBytecode();
  process.exitCode = 0;
});
await bundle.main(['migrate', 'status', '--kubeconfig', here('warm-up.yaml')], here('..'));
