import { stringify } from 'yaml';

// JSON itself escapes only the C0 controls; a terminal also acts on these.
const OTHER_CONTROLS = /[\x7f-\x9f]/g;

export function toJson(value: unknown): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value, null, 2).replace(OTHER_CONTROLS, escape)}\n`;
}

/** Quotes what a YAML 1.1 reader such as kubectl would take for something else (`on`, `no`). */
export function toYaml(value: unknown): string {
  return stringify(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 });
}
