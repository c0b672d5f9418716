import { setImmediate as settle } from 'node:timers/promises';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { WorkQueue } from '../../src/kube/queue.js';
import { mapLimit } from '../../src/lib/concurrency/map-limit.js';
import { stoppedClock } from '../support/stopped-clock.js';

const DONE = { kind: 'done' };

/** A queue whose passes end when the test says so. */
function open(concurrency = 2, flowOf?, patience?) {
  const [clock, registry, started, running] = [stoppedClock(), new Registry(), [], new Map()];
  const reconcile = (key) => {
    started.push(key);
    return new Promise((resolve) => running.set(key, resolve));
  };
  const queue = new WorkQueue({
    name: 'test',
    clock,
    log: pino({ level: 'silent' }),
    registry,
    concurrency,
    reconcile,
    flowOf,
    patience,
  });
  const finish = (key, outcome = DONE) => settle(running.get(key)(outcome));
  const advance = (by) => settle(clock.advance(by));
  return { queue, registry, started, finish, advance };
}

test('keys merge, run oldest first within the concurrency, and never run twice at once', async () => {
  const { queue, registry, started, finish } = open();
  for (const key of ['a', 'b', 'a', 'c', 'c']) queue.add(key);
  await settle();
  expect(started).toEqual(['a', 'b']);
  expect(await registry.metrics()).toContain('fleetstep_queue_depth{queue="test"} 1');
  queue.add('a');
  queue.add('a');
  await finish('b');
  await finish('c');
  expect(started).toEqual(['a', 'b', 'c']);
  await finish('a');
  await finish('a');
  expect(started).toEqual(['a', 'b', 'c', 'a']);
  expect(queue.idle).toBe(true);
});

test('a reconcile that outlasts the patience gives up its place, and still never runs twice at once', async () => {
  const { queue, started, finish, advance } = open(1, undefined, 20);
  await settle(['hung', 'next'].forEach((key) => queue.add(key)));
  await advance(19);
  expect(started).toEqual(['hung']);
  await advance(1);
  queue.add('hung');
  await finish('next');
  await advance(1000);
  expect([started, queue.idle]).toEqual([['hung', 'next'], false]);
  await finish('hung');
  expect(started).toEqual(['hung', 'next', 'hung']);
});

test('failures back off up to 30 seconds, and a success resets the wait', async () => {
  const { queue, started, finish, advance } = open();
  const failAndWait = async (wait) => {
    const passes = started.length;
    await finish('a', Promise.reject(new Error('no')));
    await advance(wait - 1);
    expect(started).toHaveLength(passes);
    await advance(1);
    expect(started).toHaveLength(passes + 1);
  };
  await settle(queue.add('a'));
  for (const wait of [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600, 30_000, 30_000]) await failAndWait(wait);
  await finish('a');
  await settle(queue.add('a'));
  await failAndWait(100);
});

test('a key comes again at the earliest time asked for', async () => {
  const { queue, started, finish, advance } = open();
  for (const delay of [500, 100, 300]) queue.addAfter('a', delay);
  await advance(100);
  await finish('a', { kind: 'again', after: 1000 });
  await advance(999);
  expect(started).toEqual(['a']);
  await advance(1);
  expect(started).toEqual(['a', 'a']);
});

test('stop waits for the reconciles under way and starts no more', async () => {
  const { queue, started, finish, advance } = open(1);
  queue.add('a');
  queue.add('b');
  queue.addAfter('c', 10);
  await settle();
  const stopped = queue.stop().then(() => 'stopped');
  expect(await Promise.race([stopped, settle('running')])).toBe('running');
  await finish('a', { kind: 'again', after: 1 });
  await stopped;
  await advance(100);
  expect(started).toEqual(['a']);
});

test('mapLimit keeps the order, and after a failure finishes what runs but starts no more', async () => {
  expect(await mapLimit([3, 1, 2], 2, (item) => (item === 3 ? settle(6) : Promise.resolve(item * 2)))).toEqual([
    6, 2, 4,
  ]);
  const finished = [];
  const map = async (item) => (item === 'bad' ? Promise.reject(new Error('bad')) : finished.push(await settle(item)));
  await expect(mapLimit(['slow', 'bad', 'never'], 2, map)).rejects.toThrow('bad');
  expect(finished).toEqual(['slow']);
});

test('a flow of thousands of keys holds up another by one key at a time', async () => {
  const { queue, started, finish } = open(1, (key) => key.split('-')[0]);
  for (let index = 0; index < 5000; index++) queue.add(`huge-${index}`);
  await settle();
  for (const key of ['small-0', 'small-1']) queue.add(key);
  while (started.length < 6) await finish(started.at(-1));
  expect(started).toEqual(['huge-0', 'huge-1', 'small-0', 'huge-2', 'small-1', 'huge-3']);
});
