import { InvalidArgumentError, Option } from 'commander';
import type { HttpAddress } from '../controller/process/http.js';
import { labelValueProblem } from '../generate/names.js';
import { globProblem } from '../lib/glob.js';
import { parseDuration } from '../lib/time.js';

/** A duration above zero, in milliseconds. */
export function durationArgument(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds) return milliseconds;
  throw new InvalidArgumentError('Expected a duration above zero, such as 30s or 1h30m.');
}

/** The value of a flag in the form `--name=false`. */
export function booleanArgument(text: string): boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  throw new InvalidArgumentError('Expected true or false.');
}

export function wholeNumberArgument(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,6}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to 999999.`);
  };
}

export function addressArgument(text: string): HttpAddress {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port !== undefined && Number(port) < 65_536)
    return { host: bracketed ?? (plain || undefined), port: Number(port) };
  throw new InvalidArgumentError('Expected HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface.');
}

export function rolloutArgument(text: string): number {
  if (/^[1-9][0-9]{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Expected the number of a rollout, as "fleetstep history" lists them.');
}

function laneArgument(text: string): string {
  if (labelValueProblem(text) === undefined) return text;
  throw new InvalidArgumentError('Expected the name of a lane, as "fleetstep status" lists them.');
}

export const laneOption = (fallback: string): Option =>
  new Option('--lane <name>', `the lane, in a set that has them (default: ${fallback})`).argParser(laneArgument);

export function namespaceArgument(text: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('A namespace is up to 63 lower-case letters, digits and dashes.');
}

export const repeatedArgument = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** A flag that may be repeated, or hold several values between commas. */
export function listArgument(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...(text.match(/[^\s,]+/g) ?? [])];
}

/** A list of globs. A comma always ends one, so `{a,b}` cannot be written. */
export function globsArgument(text: string, earlier: string[] = []): string[] {
  const globs = listArgument(text, earlier);
  const problem = globs.map((glob) => globProblem(glob)).find(Boolean);
  if (problem) throw new InvalidArgumentError(`Expected globs between commas, such as team-*,shop: ${problem}.`);
  return globs;
}
