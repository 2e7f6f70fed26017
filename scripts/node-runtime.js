// Whether a Node.js can be shipped in an archive, and where its licence is.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

// Below the folder that has bin/node: in the official builds and images, then in packages.
const LICENCE_PLACES = [
  'LICENSE',
  'share/doc/node/LICENSE',
  'share/doc/nodejs/LICENSE',
  'share/doc/nodejs/copyright',
  'share/licenses/nodejs/LICENSE',
];

/** `given` is the file that the user named, if any. */
export function findNodeLicence(binary, given) {
  const places = given ? [given] : LICENCE_PLACES.map((place) => path.resolve(binary, '../..', place));
  // Under a shared prefix such as /usr/local, LICENSE may be another program's.
  const found = places.find((file) => existsSync(file) && readFileSync(file, 'utf8').includes('Node.js'));
  if (found) return found;
  throw new Error(
    `cannot find the licence of ${binary}, which must ship with it. Looked for Node.js's licence in:\n` +
      `${places.map((file) => `  ${file}\n`).join('')}Next: Pass the LICENSE file of this Node.js with --node-licence.`,
  );
}

/** `variables` are those that the binary was built with, as in `process.config`. */
export function requireSelfContained(binary, variables) {
  const shared = Object.keys(variables).filter((key) => /^node_shared/.test(key) && `${variables[key]}` === 'true');
  if (!shared.length) return;
  throw new Error(
    `${binary} needs libraries of this machine (${shared.join(', ')}), so an archive of it would not run elsewhere.\n` +
      'Next: Run this with an official build from nodejs.org.',
  );
}
