import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalPieces, JsonReader } from '../../src/kube/large-json.js';
import { canonical } from '../../src/lib/json.js';

async function piecesOf(value) {
  const pieces = [];
  for await (const piece of canonicalPieces(value)) pieces.push(piece);
  return pieces;
}

function read(text: string, size: number) {
  const reader = new JsonReader();
  for (let start = 0; start < text.length; start += size) reader.add(text.slice(start, start + size));
  return reader.end();
}

test('any value is written and read as it would be in one go, wherever its text is cut', async () => {
  const awkward = fc.constantFrom('\\', '"', '\\"]', '],[', '{', '}', 'é😀', 2n ** 60n + 1n, undefined, [], [[0]]);
  const member = fc.oneof(awkward, fc.jsonValue(), fc.array(fc.oneof(awkward, fc.jsonValue())));
  const keys = fc.oneof(fc.string(), fc.constantFrom('__proto__', '[', '"'));
  const agrees = async (value, size) => {
    const json = (await piecesOf(value)).join('');
    expect([json, canonical(read(json, size))]).toEqual([canonical(value), canonical(value)]);
  };
  const cases = fc.asyncProperty(
    fc.oneof(member, fc.dictionary(keys, member)),
    fc.integer({ min: 1, max: 40 }),
    agrees,
  );
  await fc.assert(cases, { seed: 19, numRuns: 500 });
});

const items = Array.from({ length: 2000 }, (_, index) => ({ index, text: '\\",]é'.repeat(100) }));
test.for([
  ['a list', items],
  ['an object with lists', { first: [1], items, last: { nested: [2] } }],
])('%s of a megabyte goes in pieces', async ([, value]) => {
  const pieces = await piecesOf(value);
  expect(pieces.length).toBeGreaterThan(10);
  expect(read(pieces.join(''), 65_536)).toEqual(value);
});
