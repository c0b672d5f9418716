import { getKey, setKey, type JsonObject } from '../../lib/json.js';
import { fn, mutating, variadic, withMustForms, type FunctionTable } from '../callable.js';
import { show } from '../format/value.js';
import { checkDepth, checkItems } from '../limits.js';
import { isMap, isNil, isTrue, keysOf, sortedKeys, stringList, typeOf, type Callable } from '../values.js';

function dict(pairs: unknown[]): JsonObject {
  const map: JsonObject = {};
  for (let index = 0; index < pairs.length; index += 2) {
    setKey(map, show(pairs[index]), index + 1 < pairs.length ? pairs[index + 1] : '');
  }
  return map;
}

function subset(map: JsonObject, keys: string[]): JsonObject {
  return Object.fromEntries(keys.map((key) => [key, map[key]]));
}

function dig(args: unknown[]): unknown {
  if (args.length < 3) throw new Error('dig needs at least three arguments');
  const [fallback, root] = args.slice(-2);
  const keys = args.slice(0, -2);
  if (!keys.every((key) => typeof key === 'string')) throw new Error('every key must be a string');
  let value = root;
  for (const key of keys) {
    if (!isMap(value))
      throw new Error(`cannot look for ${JSON.stringify(key)} in ${typeOf(value)}, which is not a map`);
    if (!Object.hasOwn(value, key)) return fallback;
    value = value[key];
  }
  return value;
}

/** As the mergo library does it: maps merge at any depth, and an empty value in the target counts as absent. */
function merge(target: JsonObject, source: JsonObject, overwrite: boolean, depth: number): void {
  checkDepth(depth);
  for (const key of keysOf(source)) {
    const [mine, theirs] = [getKey(target, key), source[key]];
    if (isMap(mine) && isMap(theirs)) merge(mine, theirs, overwrite, depth + 1);
    else if (overwrite || (!isTrue(mine) && !isNil(theirs))) setKey(target, key, theirs);
  }
}

function merger(overwrite: boolean): Callable {
  return mutating(
    variadic(['map'], 'map', (target, sources) => {
      for (const source of sources) merge(target, source, overwrite, 0);
      return target;
    }),
  );
}

export const maps: FunctionTable = {
  dict: variadic([], 'any', dict),
  get: fn(['map', 'string'], (map, key) => (Object.hasOwn(map, key) ? map[key] : '')),
  hasKey: fn(['map', 'string'], Object.hasOwn),
  dig: variadic([], 'any', dig),
  pluck: variadic(['string'], 'map', (key, all) => all.filter((map) => Object.hasOwn(map, key)).map((map) => map[key])),
  pick: variadic(['map'], 'string', (map, keys) =>
    subset(
      map,
      keys.filter((key) => Object.hasOwn(map, key)),
    ),
  ),
  omit: variadic(['map'], 'string', (map, keys) => {
    const unwanted = new Set(keys);
    return subset(
      map,
      keysOf(map).filter((key) => !unwanted.has(key)),
    );
  }),
  // Go gives these two in a random order. Sorted is one such order, and keeps applications from changing.
  keys: variadic([], 'map', (all) => {
    const keys = all.flatMap(sortedKeys);
    checkItems(keys.length);
    return stringList(keys);
  }),
  values: fn(['map'], (map) => sortedKeys(map).map((key) => map[key])),
  set: mutating(
    fn(['map', 'string', 'any'], (map, key, value) => {
      setKey(map, key, value);
      return map;
    }),
  ),
  unset: mutating(
    fn(['map', 'string'], (map, key) => {
      delete map[key];
      return map;
    }),
  ),
  ...withMustForms({ merge: merger(false), mergeOverwrite: merger(true) }),
};
