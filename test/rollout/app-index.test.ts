import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AppIndex } from '../../src/rollout/app-index.js';
import { fillSlots } from '../../src/rollout/step/slots.js';
import { capOf } from '../../src/rollout/step/strategy.js';

const FLAGS = ['member', 'needsTicket', 'inFlight', 'proven'];

test('an index that has seen any changes reads like one made from scratch', () => {
  const app = fc.record({
    step: fc.constantFrom('dev', 'prod'),
    flags: fc.subarray(FLAGS),
    wakeAt: fc.option(fc.nat(20), { nil: undefined }),
    live: fc.constantFrom('1', '2').map((lastTransitionTime) => ({ status: { health: { lastTransitionTime } } })),
  });
  const read = (apps: AppIndex) => [
    ['dev', 'prod'].map((step) => [apps.healthFingerprint(step), FLAGS.map((flag) => apps.list(step, flag))]),
    apps.wakeAt,
    apps.dueBy(10),
  ];
  const changes = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.option(app, { nil: undefined })), {
    maxLength: 30,
  });
  const property = fc.property(changes, (sequence) => {
    const [seasoned, fresh] = [new AppIndex(), new AppIndex()];
    for (const [name, next] of sequence) seasoned.set(name, next && { name, ...next });
    for (const [name, last] of new Map(sequence)) fresh.set(name, last && { name, ...last });
    expect(read(seasoned)).toEqual(read(fresh));
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

function slots(members: Record<string, string>, cap: number, claimed: string[] = []) {
  const apps = new AppIndex();
  for (const [name, flag] of Object.entries(members)) {
    const flags = [
      flag === 'deletable' ? 'leaver' : 'member',
      flag,
      ...(flag === 'replacesTicket' ? ['inFlight'] : []),
    ];
    apps.set(name, { name, step: 'dev', flags, request: flag.endsWith('Ticket') ? {} : undefined });
  }
  const cleared = new Set(apps.list('dev', 'deletable').map(({ name }) => name));
  const { starts, deletions, claims } = fillSlots(apps, { step: 'dev', cap, claimed, mode: 'request', cleared });
  const deleted = deletions.length > 0 ? deletions.map(({ name }) => name) : undefined;
  return { starts: starts.map(({ app }) => app.name), deleted, claims };
}

test('applications that failed before go first, then by name, up to the cap', () => {
  expect(slots({ a: 'needsTicket', b: 'needsTicket', c: 'inFlight', z: 'needsRetryTicket' }, 3)).toEqual({
    starts: ['z', 'a'],
    claims: ['z', 'a'],
  });
});

test("a former leader's claim holds its slot and is completed, ahead of any other", () => {
  expect(slots({ a: 'needsRetryTicket', b: 'needsTicket', c: 'needsTicket' }, 1, ['c'])).toEqual({
    starts: ['c'],
    claims: undefined,
  });
});

test('a claim whose ticket exists is not counted twice', () => {
  expect(slots({ a: 'inFlight', b: 'needsTicket', c: 'needsTicket' }, 2, ['a'])).toEqual({
    starts: ['b'],
    claims: ['b'],
  });
});

test('an application that holds a slot gets its newer ticket in that slot', () => {
  expect(slots({ a: 'needsTicket', b: 'replacesTicket' }, 1).starts).toEqual(['b']);
});

test('a delete claims a slot like a ticket, after the changes', () => {
  const fleet = { a: 'deletable', b: 'deletable', c: 'needsTicket' };
  expect(slots(fleet, 2)).toEqual({ starts: ['c'], deleted: ['a'], claims: ['c', 'a'] });
  expect(slots(fleet, 1, ['b'])).toEqual({ starts: [], deleted: ['b'] });
});

test.each([
  [undefined, Infinity],
  [3, 3],
  ['3', 3],
  ['25%', 2],
  ['1%', 1],
])('maxUpdate %s of 11 applications allows %d', (maxUpdate, cap) => {
  expect(capOf({ maxUpdate }, 11)).toBe(cap);
});
