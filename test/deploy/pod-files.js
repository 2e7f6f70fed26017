// Preloaded into the plugin: shows it the folder $POD_FILES where a pod has its service account.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const MOUNT = /^\/var\/run\/secrets\/kubernetes\.io\/serviceaccount(?=\/|$)/;

for (const [holder, name] of [
  [fs, 'existsSync'],
  [fs, 'readFileSync'],
  [fs.promises, 'readFile'],
]) {
  const real = holder[name];
  holder[name] = (file, ...rest) =>
    real(typeof file === 'string' ? file.replace(MOUNT, process.env.POD_FILES) : file, ...rest);
}
syncBuiltinESMExports();
