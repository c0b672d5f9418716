import { parseConstraint, parseVersion } from '../lib/semver.js';

/** The newest of some versions that a Helm-style range admits, spelt as it was given. */
export function newestMatch(versions: string[], range: string): string | undefined {
  const constraint = parseConstraint(range);
  const admitted = versions.toSorted().flatMap((text) => {
    const version = parseVersion(text);
    return version && constraint?.check(version) ? [{ text, version }] : [];
  });
  return admitted.sort((a, b) => b.version.compare(a.version))[0]?.text;
}

export function isExactVersion(text: string): boolean {
  return /^v?\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/.test(text);
}

/** For Git and OCI tags, where a bare `1.2` names a tag that may be missing rather than a range. */
export function isRange(text: string): boolean {
  return /[*^~<>=|, ]|\.x(\.|$)/i.test(text);
}
