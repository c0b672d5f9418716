import { expect, test } from 'vitest';
import { parseConstraint, parseVersion } from '../../src/lib/semver.js';

test('tags sort by precedence and keep their spelling', () => {
  const ordered = ['1.0.0-2', '1.0.0-10', '1.0.0-rc', '1.0.0-rc.1', 'v1', '1.9', '1.10.0+build'];
  const versions = ordered.toReversed().map((tag) => parseVersion(tag)!);
  expect(versions.sort((a, b) => a.compare(b)).map((version) => version.original)).toEqual(ordered);
});

test.each(['', 'main', '1.2.3.4', '1.2.3-01', '1.2.x', '99999999999999999999'])('%j is not a version', (text) => {
  expect(parseVersion(text)).toBeUndefined();
});

test.each(['', 'HEAD', 'release-1.2', '>1<3', '1.2,', '1 ||', '4f1a9c2'])('%j is not a constraint', (text) => {
  expect(parseConstraint(text)).toBeUndefined();
});

test.each([
  ['^1.2', '1.9.0', '2.0.0'],
  ['^0.2.1', '0.2.9', '0.3.0'],
  ['~1.2.3', '1.2.9', '1.3.0'],
  ['1.x', '1.7', '1.8.0-rc.1'],
  ['>=1.4.0-0', '1.4.0-rc.1', '1.3.9'],
  ['1.2 - 1.4', '1.4.9', '1.5.0'],
  ['<1 || >=2, <3', '2.5.0', '1.0.0'],
])('%s takes %s but not %s', (text, inside, outside) => {
  expect([inside, outside].map((version) => parseConstraint(text)!.check(parseVersion(version)!))).toEqual([
    true,
    false,
  ]);
});
