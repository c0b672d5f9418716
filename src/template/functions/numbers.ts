import type Big from 'big.js';
import { fn, variadic, type FunctionTable } from '../callable.js';
import { show } from '../format/value.js';
import { big } from '../libraries.js';
import { checkItems, spend } from '../limits.js';
import { formatFloat } from '../scalar.js';
import { fitsInt64, MAX_INT64, MIN_INT64, parseFloat64, parseInteger } from '../strconv.js';
import { int64, integerOf, typedList, typeOf, type Callable } from '../values.js';

/** Sprig's lenient conversion: floats are cut, strings are read, and whatever else is 0. */
export function toInteger(value: unknown): bigint {
  if (typeof value === 'number') return Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : MIN_INT64;
  if (typeof value === 'boolean') return BigInt(value);
  if (typeof value !== 'string')
    return typeOf(value) === 'time.Duration' ? 0n : BigInt.asIntN(64, integerOf(value) ?? 0n);
  const parsed = parseInteger(value.replace(/\.0+$/, ''));
  return parsed !== undefined && fitsInt64(parsed) ? parsed : 0n;
}

function toFloat(value: unknown): number {
  if (typeof value === 'number') return value;
  return typeof value === 'string' ? (parseFloat64(value) ?? 0) : Number(toInteger(value));
}

/** Base 10, or undefined. A number that does not fit becomes the nearest that does. */
export function atoi(text: string): bigint | undefined {
  if (!/^[+-]?\d{1,1000}$/.test(text)) return undefined;
  const value = BigInt(text);
  if (fitsInt64(value)) return value;
  return value < 0n ? MIN_INT64 : MAX_INT64;
}

function divisor(value: unknown): bigint {
  const integer = toInteger(value);
  if (integer === 0n) throw new Error('integer divide by zero');
  return integer;
}

function integerFold(step: (a: bigint, b: bigint) => bigint): Callable {
  return variadic(['any'], 'any', (first, rest) =>
    int64(rest.reduce<bigint>((total, value) => BigInt.asIntN(64, step(total, toInteger(value))), toInteger(first))),
  );
}

function floatFold(step: (a: number, b: number) => number): Callable {
  return variadic(['any'], 'any', (first, rest) =>
    rest.reduce<number>((total, value) => step(total, toFloat(value)), toFloat(first)),
  );
}

let Decimal: Big.BigConstructor | undefined;

function toDecimal(value: unknown): Big {
  const float = toFloat(value);
  if (!Number.isFinite(float)) throw new Error(`cannot create a decimal from ${formatFloat(float)}`);
  Decimal ??= Object.assign(big()(), { DP: 16 });
  return new Decimal(float);
}

/** Sprig does float arithmetic in decimal, so 0.1 plus 0.2 is 0.3. A division keeps 16 places. */
function inDecimal(operation: 'plus' | 'minus' | 'times' | 'div', first: unknown, rest: unknown[]): number {
  let total = toDecimal(first);
  for (const value of rest) {
    const operand = toDecimal(value);
    spend(4 + total.c.length + Math.abs(total.e) + Math.abs(operand.e));
    if (operation === 'div' && operand.eq(0)) throw new Error('decimal division by 0');
    total = total[operation](operand);
  }
  return total.toNumber() + 0;
}

function round(value: unknown, places: number, [threshold = 0.5]: number[]): number {
  const scale = Number(`1e${places}`);
  const scaled = scale * toFloat(value);
  return (scaled % 1 >= threshold ? Math.ceil(scaled) : Math.floor(scaled)) / scale;
}

function untilStep(start: number, stop: number, step: number): bigint[] {
  const count = step === 0 ? 0 : Math.max(0, Math.ceil((stop - start) / step));
  checkItems(count);
  spend(count);
  return typedList(
    '[]int',
    Array.from({ length: count }, (_, index) => BigInt(start + index * step)),
  );
}

/** Like the shell's seq: LAST, FIRST LAST, or FIRST STEP LAST. */
function seq(numbers: number[]): string {
  const last = numbers.at(-1);
  if (last === undefined || numbers.length > 3) return '';
  const [first = 1, step] = numbers.slice(0, -1);
  const direction = last < first ? -1 : 1;
  return untilStep(first, last + direction, step ?? direction).join(' ');
}

const max = integerFold((a, b) => (b > a ? b : a));

export const numbers: FunctionTable = {
  int: fn(['any'], toInteger),
  int64: fn(['any'], (value) => int64(toInteger(value))),
  float64: fn(['any'], toFloat),
  atoi: fn(['string'], (text) => atoi(text) ?? 0n),
  toDecimal: fn(['any'], (value) => {
    const octal = show(value);
    return int64(/^[+-]?[0-7]+$/.test(octal) ? toInteger(octal.replace(/^[+-]?/, '$&0')) : 0n);
  }),

  add: variadic([], 'any', (values) => int64(values.reduce<bigint>((sum, value) => sum + toInteger(value), 0n))),
  add1: fn(['any'], (value) => int64(toInteger(value) + 1n)),
  sub: fn(['any', 'any'], (a, b) => int64(toInteger(a) - toInteger(b))),
  mul: integerFold((a, b) => a * b),
  div: fn(['any', 'any'], (a, b) => int64(toInteger(a) / divisor(b))),
  mod: fn(['any', 'any'], (a, b) => int64(toInteger(a) % divisor(b))),
  max,
  biggest: max,
  min: integerFold((a, b) => (b < a ? b : a)),

  addf: variadic([], 'any', (values) => inDecimal('plus', 0, values)),
  add1f: fn(['any'], (value) => inDecimal('plus', value, [1])),
  subf: variadic(['any'], 'any', (first, rest) => inDecimal('minus', first, rest)),
  mulf: variadic(['any'], 'any', (first, rest) => inDecimal('times', first, rest)),
  divf: variadic(['any'], 'any', (first, rest) => inDecimal('div', first, rest)),
  maxf: floatFold(Math.max),
  minf: floatFold(Math.min),
  floor: fn(['any'], (value) => Math.floor(toFloat(value))),
  ceil: fn(['any'], (value) => Math.ceil(toFloat(value))),
  round: variadic(['any', 'int'], 'float64', round),

  until: fn(['int'], (count) => untilStep(0, count, count < 0 ? -1 : 1)),
  untilStep: fn(['int', 'int', 'int'], untilStep),
  seq: variadic([], 'int', seq),
};
