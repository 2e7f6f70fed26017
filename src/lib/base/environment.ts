/** An environment variable. An empty one counts as unset, as it does in the shell scripts that set them. */
export function setting(name: string): string | undefined {
  return process.env[name] || undefined;
}

export function isAffirmative(value: unknown): boolean {
  return value === true || value === 1 || (typeof value === 'string' && /^(1|true|yes)$/i.test(value.trim()));
}
