// Versions and constraints as Masterminds/semver 3 reads them, which is how Helm, Sprig and Argo CD do.
import { compareText } from './json.js';

const LONGEST_VERSION = 256;
const LONGEST_CONSTRAINT = 4096;
const LARGEST_PART = 2n ** 64n - 1n;
const IDENTIFIERS = String.raw`[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`;
const SUFFIX = String.raw`(?:-(${IDENTIFIERS}))?(?:\+(${IDENTIFIERS}))?`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?${SUFFIX}$`);
const PART = String.raw`(\d+|[xX*])`;
const COMPARISON = new RegExp(
  String.raw`(!=|>=|=>|<=|=<|~>|[=<>~^])? ?v?${PART}(?:\.${PART})?(?:\.${PART})?${SUFFIX}(?:$| ?, ?(?!$)| )`,
  'y',
);

type Numbers = readonly [major: bigint, minor: bigint, patch: bigint];

export class Version {
  readonly major: bigint;
  readonly minor: bigint;
  readonly patch: bigint;

  constructor(
    numbers: Numbers,
    readonly prerelease = '',
    readonly metadata = '',
    /** The text that was parsed, such as a Git tag. */
    readonly original = '',
  ) {
    [this.major, this.minor, this.patch] = numbers;
  }

  /** -1, 0 or 1 by precedence, in which metadata does not count. */
  compare(other: Version): number {
    const difference = this.major - other.major || this.minor - other.minor || this.patch - other.patch;
    return Math.sign(Number(difference)) || comparePrereleases(this.prerelease, other.prerelease);
  }

  toString(): string {
    const suffix = (this.prerelease && `-${this.prerelease}`) + (this.metadata && `+${this.metadata}`);
    return `${this.major}.${this.minor}.${this.patch}${suffix}`;
  }
}

export interface Constraint {
  check(version: Version): boolean;
}

/** Reads `1.2.3-rc.1+build`, and also `v1.2.3`, `1.2` and `1`. */
export function parseVersion(text: string): Version | undefined {
  const match = text.length > LONGEST_VERSION ? null : VERSION.exec(text);
  if (!match) return undefined;
  const [, major = '0', minor = '0', patch = '0', prerelease = '', metadata = ''] = match;
  const numbers: Numbers = [BigInt(major), BigInt(minor), BigInt(patch)];
  if (numbers.some((part) => part > LARGEST_PART)) return undefined;
  if (prerelease.split('.').some((identifier) => /^0\d+$/.test(identifier))) return undefined;
  return new Version(numbers, prerelease, metadata, text);
}

/** Reads `>=1.2, <2 || ^3.1`, `~1.2`, `1.x` and `1.2 - 1.4`. */
export function parseConstraint(text: string): Constraint | undefined {
  if (text.length > LONGEST_CONSTRAINT) return undefined;
  const groups = text.split('||').map(parseGroup);
  if (!groups.every((group) => group !== undefined)) return undefined;
  return { check: (version) => groups.some((group) => meetsGroup(version, group)) };
}

function comparePrereleases(a: string, b: string): number {
  if (a === b) return 0;
  if (a === '' || b === '') return a === '' ? 1 : -1;
  const [left, right] = [a.split('.'), b.split('.')];
  for (const [index, identifier] of left.entries()) {
    const other = right[index];
    if (other === undefined) return 1;
    if (identifier !== other) return compareIdentifiers(identifier, other);
  }
  return -1;
}

function compareIdentifiers(a: string, b: string): number {
  const [numericA, numericB] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  if (numericA && numericB) return BigInt(a) > BigInt(b) ? 1 : -1;
  if (numericA !== numericB) return numericA ? -1 : 1;
  return compareText(a, b);
}

interface Comparison {
  operator: string;
  /** With zeros from the first open part on. */
  bound: Version;
  /** The first part that is absent or a wildcard. */
  open: 'major' | 'minor' | 'patch' | undefined;
}

function parseGroup(source: string): Comparison[] | undefined {
  const text = source
    .replace(/[ \t\n\f\r]+/g, ' ')
    // A range swallows the space before it, so it cannot follow a comparison without a comma.
    .replace(/ ?(?<![^ ,])([^ ,]+) - ([v\dxX*][^ ,]*) ?/g, '>=$1 <=$2 ')
    .trim();
  const group: Comparison[] = [];
  COMPARISON.lastIndex = 0;
  do {
    const match = COMPARISON.exec(text);
    const comparison = match && toComparison(match);
    if (!comparison) return undefined;
    group.push(comparison);
  } while (COMPARISON.lastIndex < text.length);
  return group;
}

function toComparison([, operator = '=', major, minor, patch, prerelease]: RegExpExecArray): Comparison | undefined {
  const parts = [major, minor, patch];
  const firstOpen = parts.findIndex((part) => part === undefined || 'xX*'.includes(part));
  const numbers = parts.map((part, index) => (firstOpen >= 0 && index >= firstOpen ? '0' : part));
  const bound = parseVersion(numbers.join('.') + (prerelease ? `-${prerelease}` : ''));
  return bound && { operator, bound, open: (['major', 'minor', 'patch'] as const)[firstOpen] };
}

/** A prerelease counts only where some comparison of the group names one. */
function meetsGroup(version: Version, group: Comparison[]): boolean {
  if (version.prerelease !== '' && group.every(({ bound }) => bound.prerelease === '')) return false;
  return group.every((comparison) => meets(version, comparison));
}

function meets(version: Version, comparison: Comparison): boolean {
  const order = version.compare(comparison.bound);
  switch (comparison.operator) {
    case '!=':
      return differs(version, comparison);
    case '>':
      return order > 0 && !isCovered(version, comparison);
    case '<':
      return order < 0;
    case '>=':
    case '=>':
      return order >= 0;
    case '<=':
    case '=<':
      return (
        order <= 0 || isCovered(version, comparison.open === 'major' ? { ...comparison, open: 'patch' } : comparison)
      );
    case '~':
    case '~>':
      return order >= 0 && withinTilde(version, comparison);
    case '^':
      return order >= 0 && withinCaret(version, comparison);
    default:
      return comparison.open ? order >= 0 && withinTilde(version, comparison) : order === 0;
  }
}

/** Whether the version is one of those that `1.x` or `1.2.x` stands for. */
function isCovered(version: Version, { bound, open }: Comparison): boolean {
  if (version.major !== bound.major) return false;
  return open === 'minor' || (open === 'patch' && version.minor === bound.minor);
}

function differs(version: Version, comparison: Comparison): boolean {
  if (!isCovered(version, comparison)) return version.compare(comparison.bound) !== 0;
  return comparison.open === 'patch' && version.prerelease !== comparison.bound.prerelease;
}

function withinTilde(version: Version, { bound, open }: Comparison): boolean {
  const allZero = bound.major + bound.minor + bound.patch === 0n;
  if (allZero && open !== 'minor' && open !== 'patch') return true;
  return version.major === bound.major && (open === 'minor' || version.minor === bound.minor);
}

function withinCaret(version: Version, { bound, open }: Comparison): boolean {
  if (version.major !== bound.major) return false;
  if (bound.major > 0n || open === 'minor') return true;
  if (version.minor !== bound.minor) return false;
  return bound.minor > 0n || open === 'patch' || version.patch === bound.patch;
}
