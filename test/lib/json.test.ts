import { expect, test } from 'vitest';
import { canonical, sameJson } from '../../src/lib/json.js';

test('canonical text is what JSON writes, for every character, in keys and in values', () => {
  const texts = Array.from({ length: 0x10000 }, (_, code) => `a${String.fromCharCode(code)}`);
  const differing = texts.filter((text) => canonical({ [text]: text }) !== JSON.stringify({ [text]: text }));
  expect(differing).toEqual([]);
  expect(canonical({ b: [1, undefined], a: undefined, '': {} })).toBe('{"":{},"b":[1,null]}');
});

test.for<[unknown, unknown, boolean]>([
  [{ a: 1, b: [{}] }, { b: [{}], a: 1 }, true],
  [{ a: undefined }, { b: undefined }, true],
  [{ a: 1 }, { a: 1, b: 2 }, false],
  [{ a: 1, b: undefined }, { a: undefined, b: 1 }, false],
  [{ a: null }, {}, false],
  [{ a: [] }, { a: {} }, false],
  [{ constructor: {} }, { other: {} }, false],
  [JSON.parse('{"__proto__":{}}'), { other: {} }, false],
])('whether %j and %j are the same JSON: %s', ([a, b, same]) => {
  expect([sameJson(a, b), sameJson(b, a)]).toEqual([same, same]);
});
