import { readFileSync } from 'node:fs';

export const manifest = JSON.parse(readFileSync(new URL('../../oclif.manifest.json', import.meta.url), 'utf8'));
export const commands = Object.values(manifest.commands);
