import { expect, test } from 'vitest';
import { InputEvidence } from '../../src/rollout/history/input-evidence.js';

/** A target from words: `path@version` for what it reads, `*@version` for a whole repository, `name=value` for a parameter. */
function target(words: string, values?: string) {
  const split = (flag: string) => words.split(' ').flatMap((word) => (word.includes(flag) ? [word.split(flag)] : []));
  const parameters = split('=').map(([name, value]) => ({ name, value }));
  const reads = split('@').map(([path, version]) => [path === '*' ? 'git' : `git//${path}`, version]);
  const spec = { project: 'default', destination: { name: words }, source: { helm: { parameters, values } } };
  return { spec, reads: Object.fromEntries(reads) };
}

function objection(earlier: Record<string, string[]>, before: string | undefined, after: string) {
  const readers = Object.entries(earlier).flatMap(([verdict, all]) =>
    all.map((words) => ({
      ...(verdict === 'unreachable' ? { verdict: 'unproven', unreachable: true } : { verdict }),
      target: target(words),
    })),
  );
  const change = { target: target(after), known: before ? [target(before)] : [] };
  return new InputEvidence(readers).objectionTo(change, () => true)?.input;
}

const TAG = 'the value spec.source.helm.parameters[tag].value';

test.for([
  ['its only reader failed', { unproven: ['cart@2'], passed: ['search@2'] }, 'cart@1', 'cart@2', 'git//cart'],
  ['it is a base under overlays', { unproven: ['dev@1 base@2'] }, 'prod@1 base@1', 'prod@1 base@2', 'git//base'],
  ['a reader passed on another version', { unproven: ['cart@2'], passed: ['cart@3'] }, 'cart@1', 'cart@2', 'git//cart'],
  ['the application is new', { unproven: ['cart@2'], passed: ['search@1'] }, undefined, 'cart@2', 'git//cart'],
  ['a failed reader has it in a folder', { unproven: ['apps@2'] }, 'apps/cart@1', 'apps/cart@2', 'git//apps/cart'],
  ['only a part of it passed', { unproven: ['apps/a@2'], passed: ['apps/b@2'] }, 'apps@1', 'apps@2', 'git//apps'],
  ['a folder around it passed', { unproven: ['apps/a@2'], passed: ['apps@2'] }, 'apps/a@1', 'apps/a@2', 'git//apps/a'],
  ['plugins read it', { unproven: ['cart@2 *@2'], passed: ['search@1 *@2'] }, 'cart@1 *@1', 'cart@2 *@2', 'git//cart'],
  [
    'a plugin failed on a base that we cannot see, and only another folder passed',
    { unproven: ['cart/dev@1 *@2'], passed: ['search/dev@1 *@2'] },
    'cart/prod@1 *@1',
    'cart/prod@1 *@2',
    'git as a whole',
  ],
  ['its only plugin is unreachable', { unreachable: ['dev@1 *@2'] }, 'prod@1 *@1', 'prod@1 *@2', 'git as a whole'],
  ['it is a value', { unproven: ['chart@1 tag=2'], passed: ['chart@1 tag=7'] }, 'chart@1 tag=1', 'chart@1 tag=2', TAG],
  [
    'another service has that value',
    { unproven: ['cart@1 tag=2'], passed: ['search@1 tag=2'] },
    'cart@1 tag=1',
    'cart@1 tag=2',
    TAG,
  ],
  [
    'a value is taken away',
    { unproven: ['cart@1'], passed: ['search@1'] },
    'cart@1 tag=1',
    'cart@1',
    TAG.replace(/value$/, 'name'),
  ],
  ['its reader is frozen on the last version', { frozen: ['base@1'] }, 'base@1', 'base@2', 'git//base'],
  ['its reader has left', { left: ['base@2'] }, 'base@1', 'base@2', 'git//base'],
])('a changed input is unproven if %s', ([, earlier, before, after, input]) => {
  expect(objection(earlier, before, after)).toBe(input);
});

test.for([
  [
    'one bad cluster of several',
    { unproven: ['cart@2 tag=2'], passed: ['cart@2 tag=2'] },
    'cart@1 tag=1',
    'cart@2 tag=2',
  ],
  ['a failure on what the later step has already', { unproven: ['base@1 dev@2'] }, 'base@1 prod@1', 'base@1 prod@2'],
  ['one bad cluster of a plugin', { unproven: ['dev@1 *@2'], passed: ['dev@1 *@2'] }, 'prod@1 *@1', 'prod@1 *@2'],
  [
    'a dead cluster with a plugin folder of its own',
    { unreachable: ['dev-a@1 *@2'], passed: ['dev-b@1 *@2'] },
    'prod@1 *@1',
    'prod@1 *@2',
  ],
  ['a revert', { unproven: ['cart@2'] }, 'cart@1 search@1', 'cart@1 search@2'],
  ['a failure on another branch', { unproven: ['cart@9 cart/a@9'] }, 'cart@1', 'cart@2 cart/b@1'],
  ['a folder whose name only begins alike', { unproven: ['cart@2'] }, 'carts@1', 'carts@2'],
  ['a value for the later step alone', { unproven: ['cart@1 tag=5'] }, 'cart@1 tag=1', 'cart@1 tag=2'],
  ['a frozen reader of other files', { frozen: ['base@1 dev@1'] }, 'base@1 prod@1', 'base@1 prod@2'],
  ['a new version after the reader has left', { left: ['base@2 base/a@2'] }, 'base@1', 'base@3 base/a@3'],
  ['a new application after the reader has left', { left: ['base@2'] }, undefined, 'base@3'],
])('%s holds up nothing', ([, earlier, before, after]) => {
  expect(objection(earlier, before, after)).toBeUndefined();
});

test.for([
  ['tag=1', TAG],
  ['tag=2', undefined],
])('a reader that has left tag=2 unproven, and an application without a release that runs %s', ([runs, input]) => {
  const evidence = new InputEvidence([{ verdict: 'left', target: target('dev@1 tag=2') }]);
  const change = { target: target('prod@1 tag=2'), known: [], runs: target(`prod@1 ${runs}`) };
  expect(evidence.objectionTo(change, () => true)?.input).toBe(input);
});

test('a line of inline values is an input of its own, and is named but never shown', () => {
  const evidence = new InputEvidence([{ verdict: 'unproven', target: target('chart@1', 'env: dev\ntoken: new') }]);
  const change = {
    target: target('chart@1', 'env: prod\ntoken: new'),
    known: [target('chart@1', 'env: prod\ntoken: old')],
  };
  expect(evidence.objectionTo(change, () => true)!.input).toBe('the value spec.source.helm.values');
});

test('a plan that records no files counts every value as changed', () => {
  const bare = (path: string) => ({ spec: { project: 'default', destination: {}, source: { path } } });
  const evidence = new InputEvidence([
    { verdict: 'unproven', target: bare('cart') },
    { verdict: 'passed', target: bare('search') },
  ]);
  const against = (path: string) =>
    evidence.objectionTo({ target: bare(path), known: [bare(path)] }, () => true)?.input;
  expect([against('cart'), against('search')]).toEqual(['the value spec.source.path', undefined]);
});
