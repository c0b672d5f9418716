import { getKey } from '../../lib/json.js';
import { fn } from '../callable.js';
import { fitsInt64 } from '../strconv.js';
import { int64, Integer, type Callable } from '../values.js';

// Lengths of time in nanoseconds.
export const MILLISECOND = 1_000_000n;
export const SECOND = 1000n * MILLISECOND;
export const MINUTE = 60n * SECOND;
export const HOUR = 60n * MINUTE;

const UNITS: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: MILLISECOND,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
};

/** Go's time.ParseDuration: `1h30m`, `-1.5s`. */
export function parseDuration(text: string): bigint | undefined {
  const body = text.replace(/^[+-]/, '');
  if (body === '0') return 0n;
  if (body.length > 200) return undefined;
  let [total, read] = [0n, 0];
  for (const [term, whole = '', fraction = '', name = ''] of body.matchAll(/(?=\.?\d)(\d*)(?:\.(\d*))?([^\d.]+)/gy)) {
    const unit = getKey(UNITS, name);
    if (unit === undefined) return undefined;
    total += (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
    read += term.length;
  }
  const signed = text.startsWith('-') ? -total : total;
  return read > 0 && read === body.length && fitsInt64(signed) ? signed : undefined;
}

function inUnits(value: bigint, unit: bigint): string {
  const fraction = String(unit + (value % unit))
    .slice(1)
    .replace(/0+$/, '');
  return `${value / unit}${fraction && `.${fraction}`}`;
}

export function formatDuration(value: bigint): string {
  if (value < 0n) return `-${formatDuration(-value)}`;
  if (value === 0n) return '0s';
  if (value < 1000n) return `${value}ns`;
  if (value < MILLISECOND) return `${inUnits(value, 1000n)}µs`;
  if (value < SECOND) return `${inUnits(value, MILLISECOND)}ms`;
  const hours = value >= HOUR ? `${value / HOUR}h` : '';
  const minutes = value >= MINUTE ? `${(value % HOUR) / MINUTE}m` : '';
  return `${hours}${minutes}${inUnits(value % MINUTE, SECOND)}s`;
}

export class Duration extends Integer {
  constructor(nanoseconds: bigint) {
    super(nanoseconds, 'int64', 'time.Duration');
  }

  override text(): string {
    return formatDuration(this.value);
  }

  override method(name: string): Callable | undefined {
    if (name === 'String') return fn([], () => this.text());
    const large = getKey({ Hours: HOUR, Minutes: MINUTE, Seconds: SECOND }, name);
    if (large) return fn([], () => Number(this.value / large) + Number(this.value % large) / Number(large));
    const small = getKey({ Milliseconds: MILLISECOND, Microseconds: 1000n, Nanoseconds: 1n }, name);
    return small === undefined ? undefined : fn([], () => int64(this.value / small));
  }
}
