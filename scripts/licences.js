import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(path.join(folder, file), 'utf8').trim());
  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

/** The licence texts of every package that gave one of `bundledFiles` to the bundle. */
export function licencesOf(root, bundledFiles) {
  const folders = new Set(bundledFiles.flatMap((file) => file.match(PACKAGE_FOLDER)?.[0] ?? []));
  const texts = [...folders].map((folder) => licenceOf(path.resolve(root, folder)));
  return `${texts.sort().join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
