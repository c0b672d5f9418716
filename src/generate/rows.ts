import { getKey, isObject, setKey, type JsonObject } from '../lib/json.js';
import { renderGo } from '../template/go.js';
import { formatScalar } from '../template/scalar.js';
import { isStringMap, stringMap } from '../template/string-map.js';
import { typeOf } from '../template/values.js';
import type { Fault } from './fault.js';

/** One set of parameters. Rows share their parts, so none is ever changed: a template that sets a key does so in a copy. */
export interface Row {
  params: JsonObject;
  /** Where it came from, for messages: `file apps/a.yaml`. */
  origin: string;
  /** Identifies the pull request that it stands for. */
  pullRequest?: string;
  /** Why it may give no application. Its parameters are then only those that are known. */
  fault?: Fault;
}

/** Maps merge key by key. Anything else in `over` wins: lists, null, false, 0 and "" too. */
export function mergeDeep(under: JsonObject, over: JsonObject): JsonObject {
  const merged = { ...under };
  for (const key of Object.keys(over)) {
    const [below, above] = [getKey(under, key), over[key]];
    setKey(merged, key, isObject(below) && isObject(above) ? mergeDeep(below, above) : above);
  }
  return isStringMap(under) && Object.values(merged).every((value) => typeof value === 'string')
    ? stringMap(merged)
    : merged;
}

/** A value as Go prints it. */
export function textOf(value: unknown): string {
  return typeof value === 'object' && value !== null ? renderGo('{{ .value }}', { value }, {}) : formatScalar(value);
}

/** Dotted keys and text values: `{a: [{b: 1}]}` gives `{'a.0.b': '1'}`. Empty maps and lists vanish; Go's []string stays whole. */
export function flatten(params: JsonObject): Record<string, string> {
  const flat: Record<string, string> = {};
  const visit = (value: unknown, key: string): void => {
    if (isObject(value) || (Array.isArray(value) && typeOf(value) !== '[]string')) {
      for (const [name, member] of Object.entries(value)) visit(member, `${key}.${name}`);
    } else {
      setKey(flat, key, Array.isArray(value) ? `[${value.join(' ')}]` : formatScalar(value));
    }
  };
  for (const [key, value] of Object.entries(params)) visit(value, key);
  return flat;
}

/** Adds a map of strings under a name: nested for Go templates, as dotted keys for legacy tags. */
export function withStrings(
  params: JsonObject,
  name: string,
  strings: Record<string, string>,
  go: boolean,
): JsonObject {
  if (Object.keys(strings).length === 0) return params;
  return { ...params, ...(go ? { [name]: stringMap({ ...strings }) } : flatten({ [name]: strings })) };
}
