import type { JsonObject } from '../lib/json.js';
import { integerOf, isMap, typeOf, type Typed } from './values.js';

/** The clock and the randomness that a template may read. */
export interface Entropy {
  /** Milliseconds since 1970. */
  now(): number;
  /** From 0 up to, but not including, 1. */
  random(): number;
}

/** Each Go parameter type, and what the function's code receives for it. */
interface Received {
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
type Arguments<P extends readonly Parameter[]> = { -readonly [K in keyof P]: Received[P[K]] };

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

export type FunctionTable = Record<string, Callable>;

export function fn<const P extends readonly Parameter[]>(
  parameters: P,
  run: (...args: Arguments<P>) => unknown,
): Callable {
  return { parameters, run: (args) => run(...(args as Arguments<P>)) };
}

/** The further arguments arrive as one last array. */
export function variadic<const P extends readonly Parameter[], R extends Parameter>(
  parameters: P,
  rest: R,
  run: (...args: [...Arguments<P>, Received[R][]]) => unknown,
): Callable {
  const count = parameters.length;
  return {
    parameters,
    rest,
    run: (args) => run(...([...args.slice(0, count), args.slice(count)] as [...Arguments<P>, Received[R][]])),
  };
}

/** A function that turns to the clock only for some arguments. */
export function withEntropy<const P extends readonly Parameter[]>(
  parameters: P,
  run: (args: Arguments<P>, entropy: Entropy) => unknown,
): Callable {
  return { parameters, run: (args, entropy) => run(args as Arguments<P>, entropy) };
}

export function impure<const P extends readonly Parameter[]>(
  parameters: P,
  run: (args: Arguments<P>, entropy: Entropy) => unknown,
): Callable {
  return { ...withEntropy(parameters, run), impure: true };
}

export function mutating(callable: Callable): Callable {
  return { ...callable, mutates: true };
}

/** Checks a value against a parameter as Go does, with no conversion, and gives what `run` receives. */
export function receive(value: unknown, parameter: Parameter): unknown {
  if (parameter === 'any') return value ?? null;
  if (parameter === 'string' && typeof value === 'string') return value;
  if (value === undefined) return receiveNothing(parameter);
  // Go refuses a map[string]string here, so `hasKey` fails on a cluster's labels. Nobody can rely on that.
  if (parameter === 'map' && isMap(value)) return value;
  const type = value === null ? 'interface {}' : typeOf(value);
  if (type !== parameter && `*${type}` !== parameter) {
    throw new Error(`wrong type for value; expected ${nameOf(parameter)}; got ${type}`);
  }
  if (parameter === 'int') return Number(value);
  return parameter === 'time.Duration' ? integerOf(value) : value;
}

function receiveNothing(parameter: Parameter): unknown {
  if (parameter === 'map') return {};
  if (parameter === '[]interface {}') return [];
  throw new Error(`invalid value; expected ${parameter}`);
}

export function nameOf(parameter: Parameter): string {
  return parameter === 'map' ? 'map[string]interface {}' : parameter;
}

/** Adds `mustX` for each `x`. Sprig's plain forms panic where these return an error, which fails a template alike. */
export function withMustForms(table: FunctionTable): FunctionTable {
  const must = Object.entries(table).map(([name, callable]): [string, Callable] => [
    `must${name.charAt(0).toUpperCase()}${name.slice(1)}`,
    callable,
  ]);
  return { ...table, ...Object.fromEntries(must) };
}
