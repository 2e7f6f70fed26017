// The one list of what is secret, for previews, plans, history, errors and controllers' messages. No such list is
// whole, so a snapshot does not rely on it for the values of objects: see `snapshot/declared-reads.ts`.
import { MASK } from '../base/hidden.ts';
import { isList, isRecord, type JsonObject, mapValues, stringAt } from '../base/json.ts';

/** Gives what stands in a credential's place. */
export type Hide = (credential: string) => string;

const hideWhole: Hide = () => MASK;

// These match a key as `wordsOf` spells it.
const CREDENTIAL_ANYWHERE =
  /pass ?(word|wd|phrase)|token|(secret|access|private|api|app|auth|encryption|signing|license|master|shared|account|routing|client) ?key/;
const CREDENTIAL_AT_END =
  /(secrets?|pwd|credentials?|(^| )(pass|pw|psk|creds|auth|authorization|bearer|cookie|dsn|connection ?string))( (\d+|base ?64|b ?64|hash|value|data))?$/;
/** `passwordSecretRef`, `tokenFile`, `existingSecret`: these say where a credential is, and are none. */
const REFERENCE = /(^| )(ref|name|selector|file|path|url|endpoint)$|^existing |pull secrets?$/;
/** `passwords: {alice: …}`. A map that merely has such a word in its name, like a pool `token-api`, is looked into. */
const MAP_OF_CREDENTIALS = /(pass ?words?|tokens?|(secret|api) ?keys?|^string data)$/;
/** `tokenTTL: 60` is a setting. */
const SETTING = / (ttl|seconds|length|limit|timeout|size|count|days)$|^(max|min) /;
const COPY_OF_OBJECT = /last-?applied|\/(original|applied)$/i;

const URL = /:\/\/[^\s"<>`]+/g;
const USER_PART = /^[^/?#@:[]*:(?!\d+(?:[/?#]|$)).*(?=@(?!sha\d+:))|^[^/?#]+(?=@)/;
const AFTER_USER_PART = /^([^/?#]*\/?)([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/;
const CLOSING_MARKS = ".,;:')]}\\";
/** The whole path is the credential. A Service's is not: `x-webhook.ns.svc/validate` is an admission webhook. */
const WEBHOOK_HOST = /^(?![^/]*\.svc\b)@?([^/]*hook|api\.telegram\.org|hc-ping\.com|events\.[^/]*pagerduty\.com)/i;
const WEBHOOK_PATH = /^(.*?(?:^|\/)[\w-]*hooks?\d*\/)(.+)/i;
const PRIVATE_KEY = /(?<=-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^]+?(?=-----END|$)/g;
const AUTHORIZATION = /(?<=\b(?:Bearer|Basic) )(?=[a-z]*[\dA-Z=])[\w.~+/=-]{12,}/g;
/** The key and separator of `key=value`, `"key": "value"`, and the API server's `key: Invalid value: "value"`. */
const ASSIGNMENT = /(?<![\w-])([\w-]{2,64})\\?["']?(: Invalid value: |[ \t]?[=:][ \t]*)/g;
const ASSIGNED_VALUE = /(\\?["'])(.*?)(?<!\\)\1|[^\s"',;&[\]{}]+/y;
const ESCAPE = '\x1b';
/** Between a name and its value, such a code would hide the pair. Messages quote logs, so they have them too. */
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;:]*m`, 'g');
const HINT = /:\/\/|pass|pw|token|secret|key|psk|cred|auth|bearer|basic|cookie|dsn|connection.?string/i;

/** `dbPass`, `DB_PASS` and `db-pass` are all `db pass`. */
function wordsOf(key: string): string {
  return key
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])|([A-Za-z])(?=\d)/g, '$& ')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

function namesCredential(key: string): boolean {
  if (!HINT.test(key)) return false;
  const words = wordsOf(key);
  return (CREDENTIAL_ANYWHERE.test(words) || CREDENTIAL_AT_END.test(words)) && !REFERENCE.test(words);
}

/** A text may be masked more than once on its way out. */
function hidePart(part: string, hide: Hide): string {
  return !part || /^\(hidden(:\w+)?\)?$/.test(part) ? part : hide(part);
}

/** `found` starts at `://`. */
function maskUrl(found: string, isWebhook: boolean, hide: Hide): string {
  let end = found.length;
  while (
    CLOSING_MARKS.includes(found.charAt(end - 1)) &&
    !/\(hidden(:\w+)?\)$/.test(found.slice(Math.max(end - 48, 0), end))
  )
    end--;
  const url = found.slice('://'.length, end);
  const [user = ''] = USER_PART.exec(url) ?? [];
  const [, host = '', path = '', query, fragment] = AFTER_USER_PART.exec(url.slice(user.length)) ?? [];
  return [
    '://',
    hidePart(user, hide),
    host,
    isWebhook || WEBHOOK_HOST.test(host)
      ? hidePart(path, hide)
      : path.replace(WEBHOOK_PATH, (_, start: string, rest: string) => start + hidePart(rest, hide)),
    query === undefined ? '' : `?${hidePart(query, hide)}`,
    fragment === undefined ? '' : `#${fragment.includes('=') ? hide(fragment) : fragment}`,
    found.slice(end),
  ].join('');
}

function maskAssignments(text: string, hide: Hide): string {
  let [masked, done] = ['', 0];
  for (const { 0: found, 1: key = '', 2: separator = '', index } of text.matchAll(ASSIGNMENT)) {
    if (index < done || !namesCredential(key)) continue;
    let start = (ASSIGNED_VALUE.lastIndex = index + found.length);
    const [bare = '', quote = '', quoted] = ASSIGNED_VALUE.exec(text) ?? [];
    let value = quoted ?? bare;
    if (!quote && /^[ \t]*(- )?$/.test(text.slice(text.lastIndexOf('\n', index) + 1, index)) && text.includes('\n')) {
      // A line of a file inside a field.
      value = /^.*/.exec(text.slice(start))?.[0] ?? '';
    } else if (!quote && separator.endsWith(': ') && (/^[a-z]+[.:]?$/i.test(bare) || /^secrets?$/i.test(key))) {
      // In `cannot get token: connection refused` a sentence goes on.
      continue;
    }
    start += quote.length;
    masked += text.slice(done, start) + hidePart(value, hide);
    done = start + value.length;
  }
  return masked + text.slice(done);
}

/** Whether `maskText` could change `text` or any part of it. Most texts pass on this one test. */
export function mayHoldCredential(text: string): boolean {
  return HINT.test(text);
}

/** A message or any other free text, less the credentials in its URLs and those that it names as such. */
export function maskText(text: string, hide = hideWhole): string {
  if (!mayHoldCredential(text)) return text;
  const uncoloured = text.replace(COLOUR, '');
  const withoutKnownForms = uncoloured
    .replace(URL, (url) => maskUrl(url, false, hide))
    .replace(PRIVATE_KEY, (key) => hidePart(key, hide))
    .replace(AUTHORIZATION, (token) => hide(token));
  const masked = maskAssignments(withoutKnownForms, hide);
  return masked === uncoloured ? text : masked;
}

/** Every text and number in `value`. An empty text stays empty, since "not set" is no secret. */
export function maskAll(value: unknown, hide: Hide): unknown {
  if (typeof value === 'string') return value && hide(value);
  // YAML makes a number of a password that is all digits.
  if (typeof value === 'number' || typeof value === 'bigint') return hide(String(value));
  if (isList(value)) return value.map((item) => maskAll(item, hide));
  return isRecord(value) ? mapValues(value, (inner) => maskAll(inner, hide)) : value;
}

function maskUnder(key: string, value: unknown, hide: Hide): unknown {
  if (isList(value)) {
    // In `[--password, x]` the flag is the key.
    const keyAfter = (before: unknown) => (typeof before === 'string' && /^--?[\w-]+$/.test(before) ? before : '');
    return value.map((item, index) => maskUnder(`${key} ${keyAfter(value[index - 1])}`.trim(), item, hide));
  }
  if (isRecord(value)) {
    const holdsCredentials = (HINT.test(key) || key === 'stringData') && MAP_OF_CREDENTIALS.test(wordsOf(key));
    return holdsCredentials ? maskAll(value, hide) : maskObject(stringAt(value, 'kind') ?? '', value, hide, key);
  }
  if (typeof value !== 'string')
    return namesCredential(key) && !SETTING.test(wordsOf(key)) ? maskAll(value, hide) : value;
  if (namesCredential(key) || COPY_OF_OBJECT.test(key)) return maskAll(value, hide);
  return maskText(/hook/i.test(key) ? value.replace(URL, (url) => maskUrl(url, true, hide)) : value, hide);
}

/** An object of this kind, or any part of one that starts at its top, with the same shape and no credential. */
export function maskObject(kind: string, object: JsonObject, hide = hideWhole, ownKey = ''): JsonObject {
  return mapValues(object, (value, key) => {
    if (kind === 'Secret' && key === 'data') return maskAll(value, hide);
    // In `{name: DB_PASSWORD, value: …}` the name is the key, and in `webhook: {url: …}` the parent says what it is.
    if (key === 'value') return maskUnder(stringAt(object, 'name') ?? stringAt(object, 'key') ?? ownKey, value, hide);
    return maskUnder(key === 'url' ? `${ownKey} url` : key, value, hide);
  });
}
