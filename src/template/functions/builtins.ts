import { getKey } from '../../lib/json.js';
import { byteLength, compareBytes, strayByte, toBytes } from '../bytes.js';
import { fn, variadic, type FunctionTable } from '../callable.js';
import { sprintf } from '../format/printf.js';
import { hex, isPrintable, replaceEach } from '../format/quote.js';
import { joinMapped, show, sprint } from '../format/value.js';
import { isStringMap } from '../string-map.js';
import {
  Complex,
  deepEqual,
  Integer,
  integerOf,
  isList,
  isMap,
  isNil,
  isNilList,
  isTrue,
  keysOf,
  kindOf,
  typeOf,
  type Callable,
} from '../values.js';
import { escapeQuery } from './urls.js';

const HTML: Record<string, string> = {
  '"': '&#34;',
  "'": '&#39;',
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '\0': '\ufffd',
};

/** Values of one basic kind can be compared. All integers are of one kind. */
function basicKind(value: unknown): string | undefined {
  if (typeof value === 'bigint' || value instanceof Integer) return 'int';
  return (typeof value === 'object' && !(value instanceof Complex)) || isNil(value) ? undefined : kindOf(value);
}

function incompatible(a: unknown, b: unknown): Error {
  const mixed = [a, b].some((value) => typeof value === 'number') && [a, b].map(basicKind).includes('int');
  const hint = mixed ? '; numbers from a generator are floats, so write 2.0 for 2, or convert with int' : '';
  return new Error(`incompatible types for comparison: ${typeOf(a)} and ${typeOf(b)}${hint}`);
}

function equal(a: unknown, b: unknown): boolean {
  if (isNil(a) || isNil(b)) return [a, b].every((value) => isNil(value) || isNilList(value));
  const kind = basicKind(a);
  if (kind !== basicKind(b)) throw incompatible(a, b);
  if (kind === 'int') return integerOf(a) === integerOf(b);
  if (kind === undefined && kindOf(a) !== kindOf(b))
    throw new Error(`non-comparable types ${typeOf(a)} and ${typeOf(b)}`);
  if (isNilList(a) || isNilList(b)) return isNilList(a) === isNilList(b);
  if (isList(b) || isMap(b)) throw new Error(`non-comparable type ${typeOf(b)}`);
  return kindOf(a) === 'ptr' ? a === b : deepEqual(a, b);
}

function less(a: unknown, b: unknown): boolean {
  for (const value of [a, b]) {
    if (!['int', 'float64', 'string'].includes(basicKind(value) ?? '')) {
      throw new Error(`invalid type for comparison: ${typeOf(value)}`);
    }
  }
  if (basicKind(a) !== basicKind(b)) throw incompatible(a, b);
  if (typeof a === 'string') return compareBytes(a, b as string) < 0;
  return (integerOf(a) ?? (a as number)) < (integerOf(b) ?? (b as number));
}

function position(key: unknown, length: number): number {
  const index = integerOf(key);
  if (index === undefined) throw new Error(`cannot index slice/array with type ${typeOf(key)}`);
  if (index < 0 || index >= length) throw new Error(`index out of range: ${index}`);
  return Number(index);
}

function itemAt(collection: unknown, key: unknown): unknown {
  if (isNil(collection)) throw new Error('index of nil pointer');
  if (isList(collection)) return collection[position(key, collection.length)];
  if (typeof collection === 'string') {
    const bytes = toBytes(collection);
    return new Integer(BigInt(bytes.readUInt8(position(key, bytes.length))), 'uint8');
  }
  if (!isMap(collection)) throw new Error(`can't index item of type ${typeOf(collection)}`);
  if (typeof key !== 'string') throw new Error(`value has type ${typeOf(key)}; should be string`);
  return getKey(collection, key) ?? (isStringMap(collection) ? '' : null);
}

function lengthOf(value: unknown): number {
  if (typeof value === 'string') return byteLength(value);
  if (isList(value)) return value.length;
  if (isMap(value)) return keysOf(value).length;
  throw new Error(isNil(value) ? 'len of nil pointer' : `len of type ${typeOf(value)}`);
}

function escaper(escape: (text: string) => string): Callable {
  return variadic([], 'any', (values) => escape(sprint(values.map((value) => value ?? '<no value>'))));
}

function escapeScript(text: string): string {
  return replaceEach(text, /[\\'"<>&=]|[^ -\x7f]/gu, (character) => {
    if (`\\'"`.includes(character)) return `\\${character}`;
    const code = character.codePointAt(0) ?? 0;
    const kept = code > 0x7f && (isPrintable(character) || strayByte(character) !== undefined);
    return kept ? character : `\\u${hex(code, 4).toUpperCase()}`;
  });
}

export const builtins: FunctionTable = {
  not: fn(['any'], (value) => !isTrue(value)),
  len: fn(['any'], (value) => BigInt(lengthOf(value))),
  index: variadic(['any'], 'any', (collection, keys) => {
    if (isNil(collection)) throw new Error('index of untyped nil');
    return keys.reduce(itemAt, collection);
  }),
  // No value in a row is a function.
  call: variadic(['any'], 'any', (value) => {
    throw new Error(isNil(value) ? 'call of nil' : `non-function of type ${typeOf(value)}`);
  }),

  eq: variadic(['any'], 'any', (value, others) => {
    if (others.length === 0) throw new Error('missing argument for comparison');
    return others.some((other) => equal(value, other));
  }),
  ne: fn(['any', 'any'], (a, b) => !equal(a, b)),
  lt: fn(['any', 'any'], less),
  le: fn(['any', 'any'], (a, b) => less(a, b) || equal(a, b)),
  gt: fn(['any', 'any'], (a, b) => !less(a, b) && !equal(a, b)),
  ge: fn(['any', 'any'], (a, b) => !less(a, b)),

  print: variadic([], 'any', sprint),
  println: variadic([], 'any', (values) => `${joinMapped(values, ' ', show)}\n`),
  printf: variadic(['string'], 'any', sprintf),
  html: escaper((text) => replaceEach(text, /["'&<>\0]/g, (character) => HTML[character] ?? character)),
  js: escaper(escapeScript),
  urlquery: escaper(escapeQuery),
};
