import { expect, test } from 'vitest';
import { memoized, whenChanged } from '../../src/lib/memo.js';

const [map, fn] = [new Map(), () => 0];

test.for([
  ['an equal copy', { a: [1, { b: 2 }] }, { a: [1, { b: 2 }] }, 1],
  ['the same Map and function', { map, fn }, { map, fn }, 1],
  ['a change deep inside', { a: [1, { b: 2 }] }, { a: [1, { b: 3 }] }, 2],
  ['a new member', { a: 1 }, { a: 1, b: 1 }, 2],
  ['another member without a value', { a: undefined }, { b: undefined }, 2],
  ['a shorter list', [1, 2], [1], 2],
  ['a list in place of an object', {}, [], 2],
  ['another Map, whose content is not compared', { map }, { map: new Map() }, 2],
])('whenChanged, given %s', ([, first, second, runs]) => {
  let count = 0;
  const cached = whenChanged(() => ++count);
  cached(first);
  expect(cached(second)).toBe(runs);
});

test('remembered answers are bounded by their weight, and one that is too heavy is kept alone', () => {
  const asked: string[] = [];
  const lookUp = memoized(
    2,
    (key) => void asked.push(key),
    ({ length }) => length,
  );
  for (const key of ['a', 'a', 'b', 'c', 'b', 'a', 'large', 'large', 'a']) lookUp(key);
  expect(asked).toEqual(['a', 'b', 'c', 'a', 'large', 'a']);
});
