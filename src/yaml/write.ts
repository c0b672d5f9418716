import { isObject } from '../lib/json.js';
import { compareKeys } from './key-order.js';
import { MAX_DEPTH } from './limits.js';
import { formatFloat, integerOf } from './scalars.js';
import { writeText } from './write-text.js';

const LONGEST_PLAIN_KEY = 128;

/** A JSON value as kubectl, Helm and Argo CD write it, with a final newline. A bigint is a number. */
export function toYaml(value: unknown): string {
  return `${block(value, 0) ?? inline(value, 0, 2)}\n`;
}

/** A collection that has members, without the indentation of its first line. */
function block(value: unknown, indent: number): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (indent > 2 * MAX_DEPTH) throw new RangeError(`cannot write YAML that is nested more than ${MAX_DEPTH} deep`);
  const members = isObject(value)
    ? Object.keys(value)
        .filter((key) => value[key] !== undefined)
        .sort(compareKeys)
        .map((key) => pair(key, value[key], indent))
    : (value as unknown[]).map((item) => marked('-', item, indent));
  return members.length === 0 ? undefined : members.join(`\n${' '.repeat(indent)}`);
}

function marked(mark: string, value: unknown, indent: number): string {
  return `${mark} ${block(value, indent + 2) ?? inline(value, indent + 2, indent + 2)}`;
}

function pair(key: string, value: unknown, indent: number): string {
  if (key.includes('\n') || Buffer.byteLength(key) > LONGEST_PLAIN_KEY) {
    return `${marked('?', key, indent)}\n${' '.repeat(indent)}${marked(':', value, indent)}`;
  }
  const label = `${writeText(key)}:`;
  const inner = Array.isArray(value) ? indent : indent + 2;
  const members = block(value, inner);
  if (members !== undefined) return `${label}\n${' '.repeat(inner)}${members}`;
  return `${label} ${inline(value, indent + label.length + 1, indent + 2)}`;
}

function inline(value: unknown, column: number, indent: number): string {
  switch (typeof value) {
    case 'string':
      return writeText(value.toWellFormed(), { column, indent });
    case 'number':
    case 'bigint':
      return integerOf(String(value)) === undefined ? formatFloat(Number(value)) : String(value);
    case 'boolean':
      return String(value);
    default:
      return Array.isArray(value) ? '[]' : isObject(value) ? '{}' : 'null';
  }
}
