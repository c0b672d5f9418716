/** An entry of a project's `sourceNamespaces` is a glob, or a regular expression between slashes. */
import { matchesGlob, MAX_LENGTH, patternCompiler } from '../lib/glob.js';

export const isRegex = (entry: string): boolean => /^\/.*\/$/s.test(entry);

const compile = patternCompiler((entry) => entry.slice(1, -1));

/** A regular expression is not anchored. One that cannot be read admits nothing. */
export function admitsNamespace(entry: string, namespace: string): boolean {
  return isRegex(entry) ? (compile(entry)?.matcher(namespace).find() ?? false) : matchesGlob(entry, namespace);
}

export function regexProblem(entry: string): string | undefined {
  if (!isRegex(entry) || compile(entry)) return undefined;
  if (entry.length > MAX_LENGTH) return `a regular expression is longer than ${MAX_LENGTH} characters`;
  return `"${entry}" is not an RE2 regular expression, which has no lookaround and no backreferences`;
}
