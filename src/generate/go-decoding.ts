/** What Go's JSON decoder does to a value on the way into Argo's types. */
import { z } from 'zod';
import { unwrapped, type FieldPath } from '../api/validate.js';
import { isObject, setKey, type JsonObject } from '../lib/json.js';

type Schema = z.core.$ZodType;

/** Respells fields as the schema does, since Go reads them in any case, and drops the ones it lacks. */
export function knownFields(
  outer: Schema,
  value: unknown,
  onUnknown: (path: FieldPath, names: string[]) => void,
  path: FieldPath = [],
): unknown {
  const schema = unwrapped(outer);
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => knownFields(schema.element, item, onUnknown, [...path, index]));
  }
  if (!(schema instanceof z.ZodObject) || !isObject(value)) return value;
  const shape = schema.shape as z.core.$ZodShape;
  const known: JsonObject = {};
  for (const [key, member] of Object.entries(value)) {
    const name = Object.hasOwn(shape, key)
      ? key
      : Object.keys(shape).find((it) => it.toLowerCase() === key.toLowerCase());
    const field = name === undefined ? undefined : shape[name];
    if (name !== undefined && field) known[name] = knownFields(field, member, onUnknown, [...path, name]);
    else if (key.startsWith('$')) known[key] = member;
    else onUnknown([...path, key], Object.keys(shape));
  }
  return known;
}

/** Gives each required string and block that is absent or null its empty value, as Go's types do. */
export function withZeroValues(outer: Schema, value: unknown): unknown {
  const schema = unwrapped(outer);
  if (value === undefined || value === null) {
    if (outer instanceof z.ZodString) return '';
    return outer instanceof z.ZodObject ? withZeroValues(outer, {}) : undefined;
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item) => withZeroValues(schema.element, item));
  }
  if (!isObject(value) || !(schema instanceof z.ZodObject || schema instanceof z.ZodRecord)) return value;
  const fields: [string, Schema][] =
    schema instanceof z.ZodObject
      ? Object.entries(schema.shape as z.core.$ZodShape)
      : Object.keys(value).map((key) => [key, schema.valueType]);
  const filled: JsonObject = {};
  for (const [key, field] of fields) {
    const member = withZeroValues(field, value[key]);
    if (member !== undefined) setKey<unknown>(filled, key, member);
  }
  return filled;
}
