import { expect, test } from 'vitest';
import { compileFileGlob, globProblem, matchesGlob } from '../../src/lib/glob.js';

test.each([
  ['team-*', 'team-a/b', 'other-team-a'],
  ['a?c', 'a😀c', 'ac'],
  ['[a-c]x', 'bx', 'dx'],
  ['[!a-c]x', 'dx', 'bx'],
  ['[^a]', '^', 'b'],
  ['{dev,st{age,g}}-*', 'stg-1', 'prod-1'],
  ['a,b}*', 'a,b}', 'a'],
  ['*.k8s.io', 'rbac.k8s.io', 'rbacxk8s.io'],
  ['\\*(a|b)+', '*(a|b)+', 'xa'],
  ['', '', 'apps'],
])('%j matches %j and not %j', (glob, yes, no) => {
  expect([matchesGlob(glob, yes), matchesGlob(glob, no), globProblem(glob)]).toEqual([true, false, undefined]);
});

test('only a double star crosses the separator', () => {
  expect(['*', 'a/*', 'a/**', 'a?b/c', '*/*/*'].map((glob) => matchesGlob(glob, 'a/b/c', '/'))).toEqual([
    false,
    false,
    true,
    false,
    true,
  ]);
});

test.each(['[a', '{a,b', 'a\\', '[z-a]', '*'.repeat(2000)])(
  'a malformed glob is reported and matches nothing (%#)',
  (glob) => {
    expect(globProblem(glob)).toContain('glob');
    expect(matchesGlob(glob, glob)).toBe(false);
  },
);

test('a glob that would make a backtracking matcher hang gets its answer', () => {
  expect(matchesGlob(`${'*a'.repeat(40)}b`, 'a'.repeat(200))).toBe(false);
});

test.for([
  ['**/a.yaml', 'a.yaml', 'b.yaml'],
  ['*/a', 'x/a', 'x/y/a'],
  ['[^a]', 'b', 'a'],
  ['a[b', 'a[b', 'ab'],
  ['[\\d]', 'd', '1'],
  [`{${'x'.repeat(2000)},a}`, 'a', 'x'],
])('a glob of files matches one path and not another (%#)', ([glob, yes, no]) => {
  expect([yes, no].map(compileFileGlob(glob, '/'))).toEqual([true, false]);
});
