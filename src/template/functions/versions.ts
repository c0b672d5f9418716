import { getKey } from '../../lib/json.js';
import { parseConstraint, parseVersion, Version } from '../../lib/semver.js';
import { fn, type FunctionTable } from '../callable.js';
import { spend } from '../limits.js';
import { Integer, Typed, type Callable } from '../values.js';

class VersionValue extends Typed {
  readonly type: string;

  /** `semver` gives a pointer, and its methods that make a new version give a struct. */
  constructor(
    readonly version: Version,
    readonly kind: 'ptr' | 'struct',
  ) {
    super();
    this.type = kind === 'ptr' ? '*semver.Version' : 'semver.Version';
  }

  override text(): string {
    return this.version.toString();
  }

  override json(): string {
    return this.text();
  }

  override method(name: string): Callable | undefined {
    spend(10);
    return getKey(methodsOf(this.version), name);
  }
}

function versionOf(text: string): Version {
  spend(5);
  const version = parseVersion(text);
  if (!version) throw new Error(`invalid semantic version ${JSON.stringify(text)}`);
  return version;
}

function methodsOf(version: Version): FunctionTable {
  const { major, minor, patch, prerelease, metadata, original } = version;
  const derive = (numbers: [bigint, bigint, bigint], newPrerelease = '', newMetadata = ''): VersionValue => {
    const text = new Version(numbers, newPrerelease, newMetadata).toString();
    return new VersionValue(versionOf(original.startsWith('v') ? `v${text}` : text), 'struct');
  };
  const comparison = (judge: (order: number) => unknown): Callable =>
    fn(['*semver.Version'], (other) => judge(version.compare((other as VersionValue).version)));
  return {
    Major: fn([], () => new Integer(major, 'uint64')),
    Minor: fn([], () => new Integer(minor, 'uint64')),
    Patch: fn([], () => new Integer(patch, 'uint64')),
    Prerelease: fn([], () => prerelease),
    Metadata: fn([], () => metadata),
    Original: fn([], () => original),
    String: fn([], () => version.toString()),
    IncMajor: fn([], () => derive([major + 1n, 0n, 0n])),
    IncMinor: fn([], () => derive([major, minor + 1n, 0n])),
    IncPatch: fn([], () => derive([major, minor, prerelease === '' ? patch + 1n : patch])),
    SetPrerelease: fn(['string'], (text) => derive([major, minor, patch], text, metadata)),
    SetMetadata: fn(['string'], (text) => derive([major, minor, patch], prerelease, text)),
    Compare: comparison(BigInt),
    Equal: comparison((order) => order === 0),
    LessThan: comparison((order) => order < 0),
    LessThanEqual: comparison((order) => order <= 0),
    GreaterThan: comparison((order) => order > 0),
    GreaterThanEqual: comparison((order) => order >= 0),
  };
}

export const versions: FunctionTable = {
  semver: fn(['string'], (text) => new VersionValue(versionOf(text), 'ptr')),
  semverCompare: fn(['string', 'string'], (text, version) => {
    spend(text.length * 2);
    const constraint = parseConstraint(text);
    if (!constraint) throw new Error(`improper constraint: ${text}`);
    return constraint.check(versionOf(version));
  }),
};
