import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { BURST, MAX_BODY_BYTES, RateLimit } from '../../src/controller/webhook/rate-limit.js';

function setUp() {
  const clock = { time: 0, timers: [], now: () => clock.time, after: (_, due) => (clock.timers.push(due), () => {}) };
  const admission = new RateLimit(clock);
  const open = () => Object.assign(new PassThrough(), { headers: {} });
  const admit = (request = open().end('{}'), use = async (body) => body.length) =>
    admission.withBody(request, use).catch((error) => error.status ?? 'dropped');
  return { clock, open, admit };
}

test('deliveries past the burst are refused until time has passed', async () => {
  const { clock, admit } = setUp();
  for (let count = 0; count < BURST; count++) expect(await admit()).toBe(2);
  expect(await admit()).toBe(429);
  clock.time += 20;
  expect([await admit(), await admit()]).toEqual([2, 429]);
});

test('large deliveries share one memory budget, which they give back', async () => {
  const { open, admit } = setUp();
  const large = () => open().end(Buffer.alloc(MAX_BODY_BYTES));
  const releases = [];
  const held = [large(), large()].map((request) => admit(request, () => new Promise((done) => releases.push(done))));
  await expect.poll(() => releases.length).toBe(2);
  expect(await admit(large())).toBe(503);
  for (const release of releases) release(0);
  await Promise.all(held);
  expect(await admit(large())).toBe(MAX_BODY_BYTES);
});

test('a body that does not arrive in time is dropped', async () => {
  const { clock, open, admit } = setUp();
  const answer = admit(open());
  clock.timers[0]();
  expect(await answer).toBe('dropped');
});
