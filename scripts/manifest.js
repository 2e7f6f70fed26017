import { Plugin } from '@oclif/core';
import { writeFileSync } from 'node:fs';
import path from 'node:path';

/** Writes what `oclif manifest` would, with the commands sorted so that the committed file is reproducible. */
export async function writeManifest(root) {
  const plugin = new Plugin({ root, type: 'core', ignoreManifest: true, errorOnManifestCreate: true });
  await plugin.load();
  const commands = Object.entries(plugin.manifest.commands).sort(([a], [b]) => (a < b ? -1 : 1));
  // With the topics, completion needs no other file.
  const manifest = { ...plugin.manifest, commands: Object.fromEntries(commands), topics: plugin.pjson.oclif.topics };
  writeFileSync(path.join(root, 'oclif.manifest.json'), `${JSON.stringify(manifest, null, 2)}\n`);
}
