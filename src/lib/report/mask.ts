// Keeps credentials out of whatever is shown or handed on: previews, JSON, saved plans and snapshots.
import { isList, isRecord, type JsonObject, mapValues, stringAt } from '../base/json.ts';

/** What stands in a credential's place. */
export type Hide = (credential: string) => string;

export const MASK = '(hidden)';
const hideWhole: Hide = () => MASK;

const CREDENTIAL =
  /passw(or)?d|passphrase|token|(secret|secret.?access|private|api).?key|(^|client.?|shared.?|webhook.?)secret$/i;
/** `passwordSecretRef`, `tokenFile`: these say where a credential is, and are none. */
const REFERENCE = /(ref|name|selector|file|path)$/i;
/** `passwords: {alice: …}`. A map that merely has such a word in its name, like a pool `token-api`, is looked into. */
const HOLDS_CREDENTIALS = /(passwords?|tokens?|secret.?keys?)$/i;
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)([^\s/]+)(?=@)/g;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

function namesCredential(key: string): boolean {
  return (CREDENTIAL.test(key) && !REFERENCE.test(key)) || key === LAST_APPLIED;
}

export function maskUrls(text: string, hide = hideWhole): string {
  return text.replace(URL_PASSWORD, (_, start: string, password: string) => `${start}${hide(password)}`);
}

/** Every text in `value`. An empty one stays empty, since "not set" is no secret. */
export function maskAll(value: unknown, hide = hideWhole): unknown {
  if (typeof value === 'string') return value && hide(value);
  if (isList(value)) return value.map((item) => maskAll(item, hide));
  return isRecord(value) ? mapValues(value, (inner) => maskAll(inner, hide)) : value;
}

function maskUnder(key: string, value: unknown, hide: Hide): unknown {
  // YAML makes a number of a password that is all digits.
  if (typeof value === 'number' && /password$/i.test(key)) return hide(String(value));
  if (typeof value === 'string') return namesCredential(key) ? maskAll(value, hide) : maskUrls(value, hide);
  if (isList(value)) return value.map((item) => maskUnder(key, item, hide));
  if (!isRecord(value)) return value;
  if (HOLDS_CREDENTIALS.test(key)) return maskAll(value, hide);
  // In `{name: DB_PASSWORD, value: …}` the name is the key.
  return mapValues(value, (inner, name) =>
    maskUnder(name === 'value' ? (stringAt(value, 'name') ?? name) : name, inner, hide),
  );
}

/** An object of this kind, or any part of one that starts at its top, with the same shape and no credential. */
export function maskObject(kind: string, object: JsonObject, hide = hideWhole): JsonObject {
  return mapValues(object, (value, key) =>
    kind === 'Secret' && ['data', 'stringData'].includes(key) ? maskAll(value, hide) : maskUnder(key, value, hide),
  );
}
