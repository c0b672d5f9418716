import type { Matcher, RE2JS } from 're2js';
import { memoized } from '../../lib/memo.js';
import { fn, withMustForms, type FunctionTable } from '../callable.js';
import { re2 } from '../libraries.js';
import { checkLength, LimitError, LIMITS, orElse, spend, spendOnBulk } from '../limits.js';
import { nilIfEmpty, stringList } from '../values.js';

const compiled = memoized(
  1 << 16,
  (pattern) => {
    const regex = re2().RE2JS.compile(pattern);
    if (regex.programSize() > LIMITS.program) {
      throw new LimitError(`regular expression compiles to more than the limit of ${LIMITS.program} instructions`);
    }
    return regex;
  },
  ({ length }) => Math.max(length, 650),
);

function matcherFor(pattern: string, text: string): Matcher {
  if (pattern.length > LIMITS.pattern) {
    throw new LimitError(`regular expression is longer than the limit of ${LIMITS.pattern} characters`);
  }
  spend(20 + pattern.length * 4);
  const regex: RE2JS = compiled(pattern);
  // Paid whether or not it was cached, so that a template passes or fails the same way each time.
  spend(regex.programSize() * (2 + text.length / 16));
  return regex.matcher(text);
}

/** Stops at each match in turn. As in Go, an empty match right after another does not count. */
function* matches(pattern: string, text: string, limit = -1): Generator<Matcher> {
  const matcher = matcherFor(pattern, text);
  let [from, previousEnd, count] = [0, -1, 0];
  while (count !== limit && from <= text.length && matcher.find(from)) {
    // A search may read on to the end before it settles on a short match.
    spend(2 + (text.length - from) / 64);
    const [start, end] = [matcher.start(), matcher.end()];
    if (end > start || start !== previousEnd) {
      count++;
      yield matcher;
    }
    previousEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}

function replaceAll(pattern: string, text: string, replacement: (match: Matcher) => string): string {
  let [result, done] = ['', 0];
  for (const match of matches(pattern, text)) {
    result += text.slice(done, match.start()) + replacement(match);
    checkLength(result.length);
    done = match.end();
  }
  return result + text.slice(done);
}

/** `$1`, `${1}`, `$name` and `$$`. A name runs as far as it can, so `$1x` is the group called `1x`. */
function expand(template: string, match: Matcher): string {
  let length = 0;
  spendOnBulk(template.length);
  return template.replace(/\$(?:\$|\{([\p{L}\p{Nd}_]+)\}|([\p{L}\p{Nd}_]+))/gu, (_, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    const text = name === undefined ? '$' : groupOf(match, name);
    spend(1);
    checkLength((length += text.length));
    return text;
  });
}

function groupOf(match: Matcher, name: string): string {
  if (/^(0|[1-9]\d*)$/.test(name)) return Number(name) > match.groupCount() ? '' : (match.group(Number(name)) ?? '');
  return Object.hasOwn(match.namedGroups, name) ? (match.group(name) ?? '') : '';
}

function findAll(pattern: string, text: string, limit: number): string[] {
  return nilIfEmpty(stringList(Array.from(matches(pattern, text, limit), (match) => match.group() ?? '')));
}

function split(pattern: string, text: string, limit: number): string[] {
  const parts = stringList([]);
  let [done, lastStart] = [0, 0];
  for (const match of matches(pattern, text, limit)) {
    if (limit > 0 && parts.length === limit - 1) break;
    lastStart = match.start();
    if (match.end() !== 0) parts.push(text.slice(done, lastStart));
    done = match.end();
  }
  if (limit === 0) return nilIfEmpty(parts);
  if (lastStart !== text.length || (text === '' && pattern !== '')) parts.push(text.slice(done));
  return parts;
}

function isMatch(pattern: string, text: string): boolean {
  return matcherFor(pattern, text).find();
}

export const regex: FunctionTable = {
  regexMatch: fn(['string', 'string'], (pattern, text) =>
    orElse(
      () => isMatch(pattern, text),
      () => false,
    ),
  ),
  mustRegexMatch: fn(['string', 'string'], isMatch),
  regexQuoteMeta: fn(['string'], (text) => text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&')),
  ...withMustForms({
    regexFind: fn(['string', 'string'], (pattern, text) => findAll(pattern, text, 1)[0] ?? ''),
    regexFindAll: fn(['string', 'string', 'int'], findAll),
    regexSplit: fn(['string', 'string', 'int'], split),
    regexReplaceAll: fn(['string', 'string', 'string'], (pattern, text, template) =>
      replaceAll(pattern, text, (match) => expand(template, match)),
    ),
    regexReplaceAllLiteral: fn(['string', 'string', 'string'], (pattern, text, literal) =>
      replaceAll(pattern, text, () => literal),
    ),
  }),
};
