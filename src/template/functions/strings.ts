import { fromBinary, toBinary } from '../bytes.js';
import { fn, variadic, type FunctionTable } from '../callable.js';
import { quote } from '../format/quote.js';
import { joinMapped, show } from '../format/value.js';
import { checkItems, checkLength, LIMITS, spend, spendOnBulk } from '../limits.js';
import { stringMap } from '../string-map.js';
import { isNil, stringList, type Callable } from '../values.js';

const SPACES =
  '\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';
const SPACE_SET = new Set(SPACES);

/** Sprig measures and cuts by the byte. */
function byBytes(text: string, edit: (binary: string) => string): string {
  return fromBinary(edit(toBinary(text)));
}

function trim(text: string, unwanted: Set<string>): string {
  const first = (index: number): string => String.fromCodePoint(text.codePointAt(index) ?? 0);
  const last = (index: number): string =>
    index > 1 && first(index - 2).length === 2 ? first(index - 2) : first(index - 1);
  let [start, end] = [0, text.length];
  while (start < end && unwanted.has(first(start))) start += first(start).length;
  while (end > start && unwanted.has(last(end))) end -= last(end).length;
  spend((text.length - end + start) / 4);
  return text.slice(start, end);
}

/** A search for a long text can cost the product of the two lengths. */
function spendOnSearch(part: string, text: string): void {
  spend((part.length * Math.max(0, text.length - part.length)) / 1024);
}

function contains(part: string, text: string): boolean {
  spendOnSearch(part, text);
  return text.includes(part);
}

function repeat(count: number, text: string): string {
  if (count < 0) throw new Error('negative repeat count');
  checkLength(count * text.length);
  return text && text.repeat(count);
}

function replace(old: string, replacement: string, text: string): string {
  if (old === '') spend(text.length);
  spendOnSearch(old, text);
  const parts = old === '' ? ['', ...text, ''] : text.split(old);
  spend(parts.length / 4);
  checkLength(text.length + (parts.length - 1) * (replacement.length - old.length));
  return parts.join(replacement);
}

function indent(count: number, text: string): string {
  const margin = repeat(count, ' ');
  return margin + replace('\n', `\n${margin}`, text);
}

function substr(start: number, end: number, text: string): string {
  const open = start >= 0 && (end < 0 || end > text.length);
  const [from, to] = [Math.max(start, 0), open ? text.length : end];
  if (from > to || to > text.length) throw new Error(`slice bounds out of range [${from}:${to}]`);
  return text.slice(from, to);
}

/** At most `width` bytes that include the one at `from`, with dots where something is left out. */
function abbreviate(text: string, from: number, width: number): string {
  if (text.length <= width) return text;
  const room = width - 3;
  const offset = Math.min(from, text.length - room);
  if (offset <= 4) return `${text.slice(0, room)}...`;
  return `...${offset + room < text.length ? abbreviate(text.slice(offset), 0, room) : text.slice(-room)}`;
}

function wrap(text: string, width: number, newline: string, cutWords: boolean): string {
  const lines: string[] = [];
  let at = 0;
  while (text.length - at > width) {
    spend(1);
    if (text[at] === ' ') {
      at++;
      continue;
    }
    const space = text.slice(at, at + width + 1).lastIndexOf(' ');
    const cut = space < 0 && cutWords;
    const end = space >= 0 ? at + space : cut ? at + width : text.indexOf(' ', at + width);
    if (end < 0) break;
    lines.push(text.slice(at, end));
    at = cut ? end : end + 1;
  }
  return joinMapped([...lines, text.slice(at)], newline, (line) => line);
}

/** Go's strings.SplitN: a negative limit is none, and the last part holds the rest. */
function split(separator: string, text: string, limit = -1): string[] {
  if (limit === 0) return [];
  if (separator === '') checkItems(text.length);
  spendOnSearch(separator, text);
  const parts = separator === '' ? [...text] : text.split(separator, LIMITS.items + 1);
  checkItems(parts.length);
  spend(parts.length / 4);
  return limit < 0 || limit >= parts.length
    ? parts
    : [...parts.slice(0, limit - 1), parts.slice(limit - 1).join(separator)];
}

function numbered(parts: string[]): object {
  spend(parts.length * 2);
  return stringMap(Object.fromEntries(parts.map((part, index) => [`_${index}`, part])));
}

function words(write: (text: string) => string): Callable {
  return variadic([], 'any', (values) =>
    joinMapped(
      values.filter((value) => !isNil(value)),
      ' ',
      (value) => write(show(value)),
    ),
  );
}

// These two read each byte as a character, and so garble text that is not ASCII, as they do in Sprig.
function nospace(text: string): string {
  const binary = toBinary(text);
  const kept = binary.replace(/[\t-\r \x85\xa0]+/g, '');
  return kept.length === binary.length ? text : kept;
}

function initials(text: string): string {
  spend(text.length / 4);
  return toBinary(text)
    .split(/[\t-\r \x85\xa0]+/)
    .map((word) => word.charAt(0))
    .join('');
}

const trimAll = fn(['string', 'string'], (characters, text) => {
  spendOnBulk(characters.length * 8);
  return trim(text, new Set(characters));
});

export const strings: FunctionTable = {
  hello: fn([], () => 'Hello!'),
  toString: fn(['any'], show),
  cat: words((text) => text),
  quote: words((text) => quote(text)),
  squote: words((text) => `'${text}'`),
  plural: fn(['string', 'string', 'int'], (one, many, count) => (count === 1 ? one : many)),

  contains: fn(['string', 'string'], contains),
  hasPrefix: fn(['string', 'string'], (prefix, text) => text.startsWith(prefix)),
  hasSuffix: fn(['string', 'string'], (suffix, text) => text.endsWith(suffix)),

  trim: fn(['string'], (text) => trim(text, SPACE_SET)),
  trimAll,
  trimall: trimAll,
  trimPrefix: fn(['string', 'string'], (prefix, text) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: fn(['string', 'string'], (suffix, text) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  nospace: fn(['string'], nospace),
  initials: fn(['string'], initials),
  trunc: fn(['int', 'string'], (count, text) =>
    byBytes(text, (binary) => (count < 0 ? binary.slice(count) : binary.slice(0, count))),
  ),
  substr: fn(['int', 'int', 'string'], (start, end, text) => byBytes(text, (binary) => substr(start, end, binary))),
  abbrev: fn(['int', 'string'], (width, text) =>
    width < 4 ? text : byBytes(text, (binary) => abbreviate(binary, 0, width)),
  ),
  abbrevboth: fn(['int', 'int', 'string'], (from, width, text) =>
    width < (from > 0 ? 7 : 4) ? text : byBytes(text, (binary) => abbreviate(binary, from, width)),
  ),

  repeat: fn(['int', 'string'], repeat),
  replace: fn(['string', 'string', 'string'], replace),
  indent: fn(['int', 'string'], indent),
  nindent: fn(['int', 'string'], (count, text) => `\n${indent(count, text)}`),
  wrap: fn(['int', 'string'], (width, text) =>
    byBytes(text, (binary) => wrap(binary, Math.max(width, 1), '\n', false)),
  ),
  wrapWith: fn(['int', 'string', 'string'], (width, newline, text) =>
    byBytes(text, (binary) => wrap(binary, Math.max(width, 1), toBinary(newline) || '\n', true)),
  ),

  splitList: fn(['string', 'string'], (separator, text) => stringList(split(separator, text))),
  split: fn(['string', 'string'], (separator, text) => numbered(split(separator, text))),
  splitn: fn(['string', 'int', 'string'], (separator, limit, text) => numbered(split(separator, text, limit))),
};
