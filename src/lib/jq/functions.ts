/** jq's operators and functions on plain values. Undefined stands for jq's error on a value of the wrong type. */
import { RE2JS } from 're2js';
import { compareText, isObject, sameJson } from '../json.js';
import { memoized } from '../memo.js';
import { JqError } from './parse.js';

type Operation = (input: unknown, argument: unknown) => unknown;

const TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object'];

export function typeOf(value: unknown): string {
  if (value === null || value === undefined) return 'null';
  return Array.isArray(value) ? 'array' : typeof value === 'bigint' ? 'number' : typeof value;
}

function order(a: unknown, b: unknown): number {
  const byType = TYPES.indexOf(typeOf(a)) - TYPES.indexOf(typeOf(b));
  if (byType !== 0 || sameJson(a, b)) return byType;
  return typeof a === 'string' && typeof b === 'string' ? compareText(a, b) : Number(a) - Number(b);
}

export const COMPARISONS: Record<string, Operation> = {
  '==': sameJson,
  '!=': (a, b) => !sameJson(a, b),
  '<': (a, b) => order(a, b) < 0,
  '<=': (a, b) => order(a, b) <= 0,
  '>': (a, b) => order(a, b) > 0,
  '>=': (a, b) => order(a, b) >= 0,
};

export const regularExpression = memoized(500, (pattern) => {
  try {
    return RE2JS.compile(pattern);
  } catch {
    throw new JqError(`${JSON.stringify(pattern)} is not a regular expression`);
  }
});

function contains(whole: unknown, part: unknown): boolean {
  if (typeof whole === 'string') return typeof part === 'string' && whole.includes(part);
  if (Array.isArray(whole)) {
    return Array.isArray(part) && part.every((wanted) => whole.some((item) => contains(item, wanted)));
  }
  if (!isObject(whole) || !isObject(part)) return whole === part;
  return Object.keys(part).every((key) => Object.hasOwn(whole, key) && contains(whole[key], part[key]));
}

function onText(operation: (input: string, argument: string) => unknown): Operation {
  return (input, argument = '') =>
    typeof input === 'string' && typeof argument === 'string' ? operation(input, argument) : undefined;
}

function lengthOf(input: unknown): number | undefined {
  if (typeof input === 'string') return [...input].length;
  if (typeof input === 'object') return Object.keys(input ?? {}).length;
  return typeof input === 'number' ? Math.abs(input) : undefined;
}

function indexOf(input: unknown, wanted: unknown): number | null | undefined {
  if (input === null) return null;
  const found = Array.isArray(input)
    ? input.findIndex((item) => sameJson(item, wanted))
    : (onText((text, part) => text.indexOf(part))(input, wanted) as number | undefined);
  return found === -1 ? null : found;
}

function has(input: unknown, key: unknown): boolean | undefined {
  if (Array.isArray(input)) return typeof key === 'number' ? key >= 0 && key < input.length : undefined;
  return isObject(input) && typeof key === 'string' ? Object.hasOwn(input, key) : input === null ? false : undefined;
}

/** By name and number of arguments. */
export const VALUE_FUNCTIONS: Record<string, Operation> = {
  'not/0': (input) => input === false || input === null,
  'type/0': typeOf,
  'length/0': lengthOf,
  'keys/0': (input) =>
    isObject(input) ? Object.keys(input).sort() : Array.isArray(input) ? [...input.keys()] : undefined,
  'ascii_downcase/0': onText((text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())),
  'has/1': has,
  'index/1': indexOf,
  'contains/1': (input, part) => (typeOf(input) === typeOf(part) ? contains(input, part) : undefined),
  'inside/1': (input, whole) => (typeOf(input) === typeOf(whole) ? contains(whole, input) : undefined),
  'startswith/1': onText((text, start) => text.startsWith(start)),
  'endswith/1': onText((text, end) => text.endsWith(end)),
  'test/1': onText((text, pattern) => regularExpression(pattern).matcher(text).find()),
};
