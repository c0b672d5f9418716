import { createLru } from './lru.js';

/** Remembers a pure function's answers, up to a total weight of keys, so that users' input cannot grow it. */
export function memoized<T>(
  limit: number,
  compute: (key: string) => T,
  weigh: (key: string) => number = () => 1,
): (key: string) => T {
  const answers = createLru<{ answer: T }>(limit, { weigh: (_, key) => weigh(key) });
  return (key) => {
    const known = answers.get(key);
    if (known) return known.answer;
    const answer = compute(key);
    answers.set(key, { answer });
    return answer;
  };
}

/** Computes once for each object, and forgets the result with it. Neither the object nor the result may be changed. */
export function oncePer<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as V;
    const result = compute(key);
    results.set(key, result);
    return result;
  };
}

const isPlain = (value: unknown): value is Record<string, unknown> =>
  Array.isArray(value) ||
  (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype);

/** Arrays and plain objects are compared by content. Anything else, such as a Map, is the same only as itself. */
function isSame(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!isPlain(a) || !isPlain(b) || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]));
}

/**
 * Keeps a pure function's last result for as long as its whole argument stays the same. No list of inputs is kept by
 * hand, so none can be forgotten: pass a top-level function, which can read nothing but that argument.
 */
export function whenChanged<Input, Result>(compute: (input: Input) => Result): (input: Input) => Result {
  let last: { input: Input; result: Result } | undefined;
  return (input) => {
    last = { input, result: last && isSame(last.input, input) ? last.result : compute(input) };
    return last.result;
  };
}
