import { setKey, type JsonObject } from '../../lib/json.js';
import { toValidText } from '../bytes.js';
import { fn, type FunctionTable } from '../callable.js';
import { hex, replaceEach } from '../format/quote.js';
import { joinMapped } from '../format/value.js';
import { checkDepth, orElse, spend, spendOnBulk } from '../limits.js';
import { formatFloat } from '../scalar.js';
import { isList, isMap, isNil, isNilList, keysOf, sortedKeys, Typed } from '../values.js';

interface Style {
  /** What Go writes as `\uXXXX` though JSON does not ask it to. */
  escaped: RegExp;
  indent: string;
}

const COMPACT: Style = { escaped: /[<>&\u2028\u2029]/g, indent: '' };
const PRETTY: Style = { ...COMPACT, indent: '  ' };
const RAW: Style = { escaped: /[\u2028\u2029]/g, indent: '' };

function writeString(text: string, { escaped }: Style): string {
  spendOnBulk(text.length);
  const json = replaceEach(JSON.stringify(text), escaped, (character) => `\\u${hex(character.charCodeAt(0), 4)}`);
  return text.isWellFormed()
    ? json
    : replaceEach(json, /\\(?:ud[\da-f]{3}|.)/g, (escape) => (escape.length > 2 ? '\\ufffd' : escape));
}

function writeNumber(value: number): string {
  if (!Number.isFinite(value)) throw new Error(`json: unsupported value: ${formatFloat(value)}`);
  return Object.is(value, -0) ? '-0' : String(value);
}

function write(value: unknown, style: Style, depth = 0): string {
  checkDepth(depth);
  if (isNil(value) || isNilList(value)) return 'null';
  if (typeof value === 'string') return writeString(value, style);
  if (typeof value === 'number') return writeNumber(value);
  if (typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (value instanceof Typed) return write(value.json(), style, depth);

  const outer = style.indent && `\n${style.indent.repeat(depth)}`;
  const inner = outer + style.indent;
  const wrap = (body: string): string => body && inner + body + outer;
  if (isList(value)) return `[${wrap(joinMapped(value, `,${inner}`, (item) => write(item, style, depth + 1)))}]`;
  const map = value as JsonObject;
  const member = (key: string): string =>
    `${writeString(key, style)}:${style.indent && ' '}${write(map[key], style, depth + 1)}`;
  return `{${wrap(joinMapped(sortedKeys(map), `,${inner}`, member))}}`;
}

export function toPrettyJson(value: unknown): string {
  return write(value, PRETTY);
}

/** The value as JSON sees it, with Go's own types gone. */
export function toPlain(value: unknown, depth = 0): unknown {
  checkDepth(depth);
  if (isNil(value) || isNilList(value)) return null;
  if (typeof value === 'string') return toValidText(value);
  if (value instanceof Typed) return value.json();
  if (isList(value)) return value.map((item) => toPlain(item, depth + 1));
  if (!isMap(value)) return value;
  const plain: JsonObject = {};
  for (const key of keysOf(value)) setKey(plain, toValidText(key), toPlain(value[key], depth + 1));
  return plain;
}

function read(text: string): unknown {
  spend(text.length / 8);
  const value: unknown = JSON.parse(toValidText(text));
  checkParsed(value, 0);
  return value;
}

function checkParsed(value: unknown, depth: number): void {
  checkDepth(depth);
  if (value === Infinity || value === -Infinity) throw new Error('json: a number is too large for a float64');
  if (isList(value) || isMap(value)) for (const item of Object.values(value)) checkParsed(item, depth + 1);
}

export const json: FunctionTable = {
  fromJson: fn(['string'], (text) =>
    orElse(
      () => read(text),
      () => null,
    ),
  ),
  toJson: fn(['any'], (value) =>
    orElse(
      () => write(value, COMPACT),
      () => '',
    ),
  ),
  toPrettyJson: fn(['any'], (value) =>
    orElse(
      () => write(value, PRETTY),
      () => '',
    ),
  ),
  toRawJson: fn(['any'], (value) => write(value, RAW)),
  mustFromJson: fn(['string'], read),
  mustToJson: fn(['any'], (value) => write(value, COMPACT)),
  mustToPrettyJson: fn(['any'], toPrettyJson),
  mustToRawJson: fn(['any'], (value) => write(value, RAW)),
};
