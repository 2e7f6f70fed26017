// Kubernetes quantities, exact: amounts end up in bills, and a double cannot even hold 100m + 200m.

/** The number `units / 10^scale`. `scale` is never negative and as small as can be, so equal amounts look alike. */
export interface Quantity {
  readonly units: bigint;
  readonly scale: number;
}

export const ZERO: Quantity = { units: 0n, scale: 0 };

const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const SYNTAX = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]?))$/;
// The API accepts 1e999999999, whose digits alone would take a gigabyte.
const MOST_DIGITS = 1000;

const tenTo = (exponent: number): bigint => 10n ** BigInt(exponent);

function normalised(units: bigint, scale: number): Quantity {
  if (scale < 0) return { units: units * tenTo(-scale), scale: 0 };
  return scale > 0 && units % 10n === 0n ? normalised(units / 10n, scale - 1) : { units, scale };
}

/**
 * The amount of `10Gi`, `250m`, `1.5e3` or a JSON number. Undefined for anything else, and for a number so large
 * that parsing the JSON has already rounded it.
 */
export function parseQuantity(value: unknown): Quantity | undefined {
  if (typeof value === 'number')
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? undefined : parseQuantity(String(value));
  const match = typeof value === 'string' && value.length <= MOST_DIGITS ? SYNTAX.exec(value) : null;
  if (!match) return undefined;

  const [, sign = '', whole = '', fraction = '', binary = '', written, decimal = ''] = match;
  const exponent = written === undefined ? 3 * (DECIMAL_SUFFIXES.indexOf(decimal) - 3) : Number(written);
  if (Math.abs(exponent) > MOST_DIGITS) return undefined;
  const units = BigInt(sign + whole + fraction) << BigInt(10 * BINARY_SUFFIXES.indexOf(binary));
  return normalised(units, fraction.length - exponent);
}

/** A whole number of base units, such as bytes. */
export function wholeQuantity(units: bigint): Quantity {
  return { units, scale: 0 };
}

export function addQuantities(a: Quantity, b: Quantity): Quantity {
  if (a.scale === b.scale) return normalised(a.units + b.units, a.scale);
  const scale = Math.max(a.scale, b.scale);
  return normalised(a.units * tenTo(scale - a.scale) + b.units * tenTo(scale - b.scale), scale);
}

export function subtractQuantities(a: Quantity, b: Quantity): Quantity {
  return addQuantities(a, { units: -b.units, scale: b.scale });
}

/** Negative if `a` is less than `b`, 0 if they are equal, else positive. */
export function compareQuantities(a: Quantity, b: Quantity): number {
  const { units } = subtractQuantities(a, b);
  return units < 0n ? -1 : units > 0n ? 1 : 0;
}

/** In base units with no suffix or exponent: `0.3`, `1024`. */
export function decimalString({ units, scale }: Quantity): string {
  if (scale === 0) return String(units);
  const digits = String(magnitude(units)).padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/**
 * For people: `10Gi`, `1.5Ti`, `5G`, `0.25`. An amount that no unit gives exactly in two decimals is rounded in a
 * binary unit, and says so: `~9.77Gi`.
 */
export function readableQuantity(quantity: Quantity): string {
  const size = magnitude(quantity.units);
  if (quantity.scale > 0 || size < 1024n) return decimalString(quantity);

  const binary = inLargestUnit(size, 1024n, BINARY_SUFFIXES);
  const decimal = inLargestUnit(size, 1000n, DECIMAL_SUFFIXES.slice(3));
  const { text, exact } = decimal.exact && !binary.exact ? decimal : binary;
  return `${exact ? '' : '~'}${quantity.units < 0n ? '-' : ''}${text}`;
}

function inLargestUnit(size: bigint, step: bigint, suffixes: readonly string[]): { text: string; exact: boolean } {
  let power = 0;
  while (power < suffixes.length - 1 && size >= step ** BigInt(power + 1)) power++;
  const unit = step ** BigInt(power);
  const hundredths = (size * 100n + unit / 2n) / unit;
  const text = `${decimalString(normalised(hundredths, 2))}${suffixes[power] ?? ''}`;
  return { text, exact: hundredths * unit === size * 100n };
}

function magnitude(units: bigint): bigint {
  return units < 0n ? -units : units;
}
