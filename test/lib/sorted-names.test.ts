import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SortedNames } from '../../src/lib/sorted-names.js';

test('names stay in order while thousands come and go', () => {
  const [names, model] = [new SortedNames(), new Set<string>()];
  const toggle = (name: string) => {
    if (model.delete(name)) return names.delete(name);
    model.add(name);
    names.add(name);
  };
  const check = () => expect([names.size, names.first()]).toEqual([model.size, [...model].sort()]);
  for (const seed of [1, 2]) {
    for (const number of fc.sample(fc.noBias(fc.nat(4000)), { seed, numRuns: 8000 })) toggle(`app-${number}`);
    check();
    expect(names.first(700)).toEqual([...model].sort().slice(0, 700));
    for (const name of [...model].sort().slice(0, 1500)) toggle(name);
    check();
    for (const name of [...model]) toggle(name);
    check();
  }
});
