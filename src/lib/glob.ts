/** Argo CD's globs: `*`, `**`, `?`, `[a-z]`, `[!a-z]`, `{a,b}` and `\` to escape. Matching takes linear time. */
import { RE2JS } from 're2js';
import { memoized } from './memo.js';

export const MAX_LENGTH = 1024;
const SPECIAL = /[*?[{\\]/;
const TOKEN = /\\.|\*\*\/|\*+|\[!?(?:\\.|[^\]\\])+\]|./gsu;

const literal = (character: string): string => `\\x{${(character.codePointAt(0) ?? 0).toString(16)}}`;

function characterClass(token: string, ofFiles: boolean): string {
  const negated = token.startsWith('[!') || (ofFiles && token.startsWith('[^'));
  const members = token
    .slice(negated ? 2 : 1, -1)
    .replace(/\\(.)|(.)/gsu, (_, escaped?: string, plain?: string) =>
      plain === '-' ? '-' : literal(escaped ?? plain ?? ''),
    );
  return `[${negated ? '^' : ''}${members}]`;
}

function starOf(token: string, separator: string, ofFiles: boolean): string {
  if (token === '**/') return ofFiles && separator ? '(?:.*/)?' : '.*/';
  return token === '*' && separator ? `[^${literal(separator)}]*` : '.*';
}

function translate(pattern: string, separator: string, ofFiles = false): string {
  let depth = 0;
  return pattern.replace(TOKEN, (token) => {
    if (token === '[' || token === '\\') {
      if (ofFiles) return literal(token);
      throw new SyntaxError('unfinished');
    }
    if (token.startsWith('*')) return starOf(token, separator, ofFiles);
    if (token.startsWith('[')) return characterClass(token, ofFiles);
    if (token === '?') return separator === '' ? '.' : `[^${literal(separator)}]`;
    if (token === '{' || (token === '}' && depth > 0)) {
      depth += token === '{' ? 1 : -1;
      return token === '{' ? '(?:' : ')';
    }
    return token === ',' && depth > 0 ? '|' : literal(token.replace(/^\\/, ''));
  });
}

/** The compiler remembers its answers. It gives undefined for a pattern that is malformed or too long. */
export function patternCompiler(toRegex: (pattern: string) => string): (pattern: string) => RE2JS | undefined {
  return memoized(2000, (pattern) => {
    try {
      return pattern.length > MAX_LENGTH ? undefined : RE2JS.compile(toRegex(pattern), RE2JS.DOTALL);
    } catch {
      return undefined;
    }
  });
}

const compile = {
  '': patternCompiler((glob) => translate(glob, '')),
  '/': patternCompiler((glob) => translate(glob, '/')),
};

/** With a separator, `*` and `?` stop at it and only `**` crosses it. A malformed glob matches nothing. */
export function matchesGlob(pattern: string, text: string, separator: '' | '/' = ''): boolean {
  if (pattern === '*' && separator === '') return true;
  if (!SPECIAL.test(pattern)) return pattern === text;
  return compile[separator](pattern)?.matches(text) ?? false;
}

export function globProblem(pattern: string): string | undefined {
  if (!SPECIAL.test(pattern) || compile[''](pattern)) return undefined;
  if (pattern.length > MAX_LENGTH) return `a glob is longer than ${MAX_LENGTH} characters`;
  return `glob "${pattern}" has an unclosed bracket or brace, a backward range or a final backslash`;
}

/**
 * A glob as tools read it for files: `[^a]` negates too, a lone bracket is text, and with a separator a double star may
 * stand for no folder at all. Throws if it is malformed.
 */
export function compileFileGlob(glob: string, separator: '' | '/'): (path: string) => boolean {
  const pattern = RE2JS.compile(translate(glob, separator, true), RE2JS.DOTALL);
  return (path) => pattern.matches(path);
}
