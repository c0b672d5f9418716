import { integerOf, isMap, typeOf, type Callable, type Entropy, type Parameter, type Received } from './values.js';

type Arguments<P extends readonly Parameter[]> = { -readonly [K in keyof P]: Received[P[K]] };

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
