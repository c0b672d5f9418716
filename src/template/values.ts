// Go's types in a template:
//   string, bool   as they are             float64          number
//   int            bigint                  other integers   Integer
//   slices         arrays, see `typedList` maps             plain objects, see `stringMap`
//   structs        subclasses of Typed     nil              null, or undefined where there is no value at all
import { setKey, type JsonObject } from '../lib/json.js';
import { compareBytes } from './bytes.js';
import { checkDepth, spend, spendOnBulk } from './limits.js';
import { isStringMap, stringMap } from './string-map.js';

/** A Go value that JSON has no type for. */
export abstract class Typed {
  abstract readonly type: string;
  abstract readonly kind: string;

  /** What Go's `String` method gives, if the type has one. */
  text(): string | undefined {
    return undefined;
  }

  fields(): Record<string, string> {
    return {};
  }

  method(_name: string): Callable | undefined {
    return undefined;
  }

  /** The plain value that `toJson` writes. */
  json(): unknown {
    return this.fields();
  }
}

export class Integer extends Typed {
  constructor(
    readonly value: bigint,
    readonly kind: 'int' | 'int64' | 'uint8' | 'uint64',
    readonly type: string = kind,
  ) {
    super();
  }

  override json(): bigint {
    return this.value;
  }
}

export class Complex extends Typed {
  readonly type = 'complex128';
  readonly kind = 'complex128';

  constructor(
    readonly real: number,
    readonly imaginary: number,
  ) {
    super();
  }

  override json(): never {
    throw new Error('json: unsupported type: complex128');
  }
}

/** Wraps round as Go's arithmetic does. */
export function int64(value: bigint): Integer {
  return new Integer(BigInt.asIntN(64, value), 'int64');
}

export function integerOf(value: unknown): bigint | undefined {
  if (typeof value === 'bigint') return value;
  return value instanceof Integer ? value.value : undefined;
}

export function isNil(value: unknown): value is null | undefined {
  return value === null || value === undefined;
}

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

export function isMap(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Typed);
}

const listTypes = new WeakMap<unknown[], string>();
const nilLists = new WeakSet<unknown[]>();

/** Gives a list a type other than `[]interface {}`. */
export function typedList<T>(type: string, items: T[]): T[] {
  listTypes.set(items, type);
  return items;
}

export function stringList(items: string[]): string[] {
  return typedList('[]string', items);
}

/** Marks an empty list as Go's nil slice, which JSON writes as null. */
export function nilIfEmpty<T>(items: T[]): T[] {
  if (items.length === 0) nilLists.add(items);
  return items;
}

export function isNilList(value: unknown): boolean {
  return isList(value) && value.length === 0 && nilLists.has(value);
}

export function typeOf(value: unknown): string {
  if (isNil(value)) return '<nil>';
  if (isList(value)) return listTypes.get(value) ?? '[]interface {}';
  if (isMap(value)) return isStringMap(value) ? 'map[string]string' : 'map[string]interface {}';
  return value instanceof Typed ? value.type : kindOf(value);
}

export function kindOf(value: unknown): string {
  switch (typeof value) {
    case 'string':
      return 'string';
    case 'boolean':
      return 'bool';
    case 'number':
      return 'float64';
    case 'bigint':
      return 'int';
    default:
      if (isNil(value)) return 'invalid';
      if (value instanceof Typed) return value.kind;
      return isList(value) ? 'slice' : 'map';
  }
}

export function keysOf(map: JsonObject): string[] {
  const keys = Object.keys(map);
  spend(keys.length);
  return keys;
}

export function sortedKeys(map: JsonObject): string[] {
  return sortTexts(keysOf(map));
}

export function sortTexts(texts: string[]): string[] {
  return texts.sort((a, b) => {
    spendOnBulk(8 + a.length + b.length);
    return compareBytes(a, b);
  });
}

/** What `if` takes for true: anything but nil, false, zero and the empty. */
export function isTrue(value: unknown): boolean {
  if (typeof value === 'number') return value !== 0;
  if (typeof value !== 'object' || value === null) return Boolean(value);
  if (isList(value)) return value.length > 0;
  if (isMap(value)) return keysOf(value).length > 0;
  if (value instanceof Complex) return value.real !== 0 || value.imaginary !== 0;
  return integerOf(value) !== 0n;
}

/** Pays for one visit to all of a value. A walk that follows cannot meet a cycle or blow up on shared parts. */
export function weigh(value: unknown, depth = 0): void {
  checkDepth(depth);
  spend(1);
  if (typeof value === 'string') spendOnBulk(value.length);
  else if (isList(value)) for (const item of value) weigh(item, depth + 1);
  else if (isMap(value)) {
    for (const key of Object.keys(value)) {
      spendOnBulk(key.length);
      weigh(value[key], depth + 1);
    }
  }
}

export function deepCopy(value: unknown, depth = 0): unknown {
  checkDepth(depth);
  spend(1);
  if (isList(value)) {
    const items = value.map((item) => deepCopy(item, depth + 1));
    if (isNilList(value)) nilLists.add(items);
    return listTypes.has(value) ? typedList(typeOf(value), items) : items;
  }
  if (!isMap(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) setKey(copy, key, deepCopy(value[key], depth + 1));
  return isStringMap(value) ? stringMap(copy) : copy;
}

/** Go's reflect.DeepEqual: values of different types always differ. */
export function deepEqual(a: unknown, b: unknown, depth = 0): boolean {
  checkDepth(depth);
  spendOnBulk(typeof a === 'string' ? 4 + a.length : 4);
  if (a === b || (isNil(a) && isNil(b))) return true;
  if (typeof a !== 'object' || typeOf(a) !== typeOf(b)) return false;
  spend(1);
  if (isList(a) && isList(b)) {
    if (a.length !== b.length || isNilList(a) !== isNilList(b)) return false;
    return a.every((item, index) => deepEqual(item, b[index], depth + 1));
  }
  if (isMap(a) && isMap(b)) {
    const keys = keysOf(a);
    if (keys.length !== keysOf(b).length) return false;
    return keys.every((key) => Object.hasOwn(b, key) && deepEqual(a[key], b[key], depth + 1));
  }
  return sameTyped(a, b);
}

function sameTyped(a: unknown, b: unknown): boolean {
  if (a instanceof Complex && b instanceof Complex) return a.real === b.real && a.imaginary === b.imaginary;
  return a instanceof Typed && b instanceof Typed && deepEqual(a.json(), b.json());
}

/** The clock and the randomness that a template may read. */
export interface Entropy {
  /** Milliseconds since 1970. */
  now(): number;
  /** From 0 up to, but not including, 1. */
  random(): number;
}

/** Each Go parameter type, and what the function's code receives for it. */
export interface Received {
  any: unknown;
  string: string;
  bool: boolean;
  float64: number;
  int: number;
  uint32: number;
  'time.Duration': bigint;
  '[]interface {}': unknown[];
  map: JsonObject;
  'time.Time': Typed;
  '*semver.Version': Typed;
  'sprig.certificate': Typed;
}

export type Parameter = keyof Received;

/** A function or a method. The evaluator checks the arguments against `parameters` before it calls `run`. */
export interface Callable {
  parameters: readonly Parameter[];
  /** The type of any further arguments. */
  rest?: Parameter;
  run(args: unknown[], entropy: Entropy): unknown;
  /** The result differs from one call to the next. */
  impure?: boolean;
  /** It writes to a map that it is given. */
  mutates?: boolean;
}
