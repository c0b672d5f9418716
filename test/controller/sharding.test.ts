import { pino } from 'pino';
import { describe, expect, test } from 'vitest';
import { KnownClusters } from '../../src/api/cluster.js';
import { LEASES } from '../../src/api/resources.js';
import { serverOf } from '../../src/controller/engine/cluster/access.js';
import { assignShards } from '../../src/controller/process/sharding/assign.js';
import { LEASE_NAME } from '../../src/controller/process/sharding/leases.js';
import { ShardMember } from '../../src/controller/process/sharding/member.js';
import { OwnedShards } from '../../src/controller/process/sharding/owned-shards.js';
import { ALL_SHARDS, SHARD_COUNT, shardOf } from '../../src/controller/process/sharding/shards.js';
import { awaitEveryShard } from '../../src/controller/process/sharding/sole-leader.js';
import { ApiError } from '../../src/kube/api.js';
import { Election } from '../../src/kube/lease.js';
import { clientOf } from '../simulation/cluster/client.js';
import { Server } from '../simulation/cluster/server.js';
import { randomStream } from '../simulation/random.js';
import { Scheduler, SECOND } from '../simulation/scheduler.js';
import { clusterSecret } from '../support/launchers/clusters.js';

const log = pino({ level: 'silent' });
const namespace = 'fleet';
const NONE = new Set<number>();

test('every way to name a cluster gives one shard, which no release may change', () => {
  const server = 'https://edge.example.test';
  const clusters = new KnownClusters([clusterSecret({ server, token: '' }, { name: 'edge', namespace })]);
  const destinations = [
    { name: 'edge' },
    { server },
    { server: `${server}/` },
    { server: 'https://EDGE.example.test:443' },
  ];
  const shards = destinations.map((destination) => shardOf(serverOf({ spec: { destination } }, clusters)));
  expect(shards).toEqual(Array(4).fill(747));
  expect(ALL_SHARDS).toContain(shardOf(serverOf({ spec: {} }, clusters)));
});

describe('the assignment of shards', () => {
  const loads = (assigned, weights) =>
    [...assigned.values()].map((shards) => [...shards].reduce((sum, shard) => sum + (weights.get(shard) ?? 0), 0));
  const weighing = (...counts: number[]) => new Map(counts.entries());
  const FLEET = weighing(...Array(500).fill(20));

  test.for([
    [
      [1, 1, 1],
      [1, 1, 1],
    ],
    [
      [5000, 5000, 1, 1, 1],
      [3, 5000, 5000],
    ],
    [
      [9000, 10, 10, 10, 10],
      [20, 20, 9000],
    ],
  ])('spreads clusters of %j applications from one replica over three', ([counts, expected]) => {
    const weights = weighing(...counts);
    const assigned = assignShards(['a', 'b', 'c'], weights, assignShards(['a'], weights, new Map()));
    expect(loads(assigned, weights).sort((a, b) => a - b)).toEqual(expected);
    expect([...assigned.values()].flatMap((shards) => [...shards]).sort((a, b) => a - b)).toEqual([...ALL_SHARDS]);
  });

  test('moves shards only to a newcomer, only from one that left, and not for a small change', () => {
    const three = assignShards(['a', 'b', 'c'], FLEET, new Map());
    const four = assignShards(['a', 'b', 'c', 'd'], FLEET, three);
    for (const replica of 'abc')
      expect([...three.get(replica)]).toEqual(expect.arrayContaining([...four.get(replica)]));
    expect(Math.max(...loads(four, FLEET)) - Math.min(...loads(four, FLEET))).toBeLessThanOrEqual(250);
    const again = assignShards(['b', 'c', 'd'], FLEET, four);
    for (const replica of 'bcd')
      expect([...again.get(replica)]).toEqual(expect.arrayContaining([...four.get(replica)]));
    expect(assignShards(['a', 'b', 'c'], new Map([...FLEET, [7, 200], [600, 1]]), three)).toEqual(three);
  });
});

/** The Leases of real replicas on the simulated server, in virtual time. */
function openWorld(seed = 0) {
  const scheduler = new Scheduler();
  const server = new Server(scheduler);
  const noise = randomStream(seed, 'sharing');
  const weights = new Map(Array.from({ length: 30 }, (_, index) => [index * 31, 10]));
  const replicas = [];
  let changes = 0;
  const world = { scheduler, server, noise, weights, replicas, rough: false, start, run, sizes };

  function start({ sharing = true } = {}) {
    const replica = { alive: true, cutUntil: 0, stalledUntil: 0, deafUntil: 0 };
    const skew = noise.between(-1e7, 1e7);
    const after = (delay, callback) => {
      let cancelled = false;
      const fire = () => {
        if (scheduler.now() < replica.stalledUntil) scheduler.after(replica.stalledUntil - scheduler.now(), fire);
        else if (replica.alive && !cancelled) callback();
      };
      scheduler.after(delay, fire);
      return () => void (cancelled = true);
    };
    const clock = { now: () => scheduler.now() + skew, after };
    const latency = () => noise.span(1, world.rough ? 1500 : 20);
    const lost = () => scheduler.now() < replica.cutUntil || (world.rough && noise.chance(0.02));
    const api = clientOf(server, {
      send: (_request, perform) =>
        new Promise((resolve, reject) => {
          const reset = () => after(latency(), () => reject(new ApiError(0, 'Reset', 'reset')));
          if (lost()) return reset();
          // A request lands even if its sender has died.
          scheduler.after(latency(), () => {
            try {
              const answer = perform();
              if (lost()) reset();
              else after(latency(), () => resolve(answer));
            } catch (error) {
              after(latency(), () => reject(error));
            }
          });
        }),
      stream: (_resource, deliver) => {
        const queue = [];
        return (event) => {
          queue.push(event);
          after(Math.max(latency(), replica.deafUntil - scheduler.now()), () => deliver(queue.shift()));
        };
      },
    });
    const options = { api, clock, log, namespace, identity: `r${replicas.length}${sharing ? '_sharing' : ''}` };
    const election = new Election({ ...options, name: LEASE_NAME });
    const ownedShards = new OwnedShards(clock);
    ownedShards.onChange(() => changes++);
    const catchUp = () => new Promise<void>((resolve) => after(latency(), resolve));
    const member = sharing ? new ShardMember({ ...options, ownedShards, weigh: () => weights, catchUp }) : undefined;
    const die = () => void (replica.alive = false);
    let [sole, fenced] = [false, false];
    void (async () => {
      void (await member?.join())?.lost.then(die);
      if (!(await election.acquire())) return;
      void election.lost.then(die);
      if (!sharing) await awaitEveryShard(options, new AbortController().signal);
      sole = !sharing;
    })();
    replicas.push(replica);
    return Object.assign(replica, {
      ownedShards,
      election,
      kill: die,
      async stop() {
        fenced = true;
        await Promise.all([election.resign(), member?.resign()]);
        die();
      },
      /** The shards to which a write of this replica would get through. */
      writable() {
        if (!replica.alive || fenced) return NONE;
        if (member) return member.holdsLease ? ownedShards.shards : NONE;
        return sole && election.leading ? ALL_SHARDS : NONE;
      },
    });
  }

  function sizes() {
    return replicas.filter(({ alive }) => alive).map((replica) => replica.writable().size);
  }

  /** Runs a story, and fails it at the first moment when a shard has two writers. */
  async function run(story: () => Promise<void>) {
    const told = scheduler
      .sleep(0)
      .then(story)
      .finally(() => scheduler.halt());
    const writers = new Uint8Array(SHARD_COUNT);
    let checked = '';
    await scheduler.run(() => {
      const state = `${changes} ${sizes()}`;
      if (state === checked) return;
      checked = state;
      writers.fill(0);
      for (const replica of replicas)
        for (const shard of replica.writable())
          if (writers[shard]++) throw new Error(`shard ${shard} has two writers with seed ${seed}`);
    });
    await told;
  }
  return world;
}

const sum = (numbers: number[]) => numbers.reduce((total, one) => total + one, 0);

test('replicas that start together share evenly, and at rest only renew one Lease each and the lead', async () => {
  const { start, run, scheduler, server, sizes, weights, replicas } = openWorld();
  await run(async () => {
    for (let count = 0; count < 3; count++) start();
    await scheduler.sleep(5 * SECOND);
    expect(sum(sizes())).toBe(SHARD_COUNT);
    for (const { ownedShards } of replicas) {
      expect([...weights.keys()].filter((shard) => ownedShards.shards.has(shard))).toHaveLength(10);
      ownedShards.onChange(() => expect.unreachable('a share changed at rest'));
    }
    const written = [];
    server.observers.push(({ after }) => written.push(after.metadata.name));
    await scheduler.sleep(60 * SECOND);
    expect(new Set(written).size).toBe(4);
    expect(written.length).toBeLessThanOrEqual(4 * 30);
  });
});

test('a replica that stops hands over at once, one that dies after its Lease, and their Leases are used again', async () => {
  const { start, run, scheduler, server, sizes } = openWorld();
  await run(async () => {
    const [a, b] = [start(), start(), start()];
    await scheduler.sleep(5 * SECOND);
    await a.stop();
    await scheduler.sleep(SECOND);
    expect(sum(sizes())).toBe(SHARD_COUNT);
    b.kill();
    await scheduler.sleep(12 * SECOND);
    expect(sum(sizes())).toBeLessThan(SHARD_COUNT);
    await scheduler.sleep(5 * SECOND);
    expect(sizes()).toEqual([SHARD_COUNT]);
    start();
    start();
    await scheduler.sleep(5 * SECOND);
    expect(Math.min(...sizes())).toBeGreaterThan(SHARD_COUNT / 4);
    expect(server.all(LEASES)).toHaveLength(4);
  });
});

test('a shard stays until its reconcile has ended, and delays no other shard', async () => {
  const { start, run, scheduler, sizes, weights } = openWorld();
  await run(async () => {
    const first = start();
    await scheduler.sleep(SECOND);
    const reconciles = [...weights.keys()].map((shard) => first.ownedShards.enter(shard));
    const second = start();
    await scheduler.sleep(60 * SECOND);
    const taken = () => [...weights.keys()].filter((shard) => second.ownedShards.shards.has(shard));
    expect([taken(), sum(sizes()), sizes()[1] > SHARD_COUNT / 3]).toEqual([[], SHARD_COUNT, true]);
    const refused = [...weights.keys()].filter((shard) => first.ownedShards.enter(shard) === undefined);
    for (const end of reconciles) end();
    await scheduler.sleep(SECOND);
    expect(refused.length).toBeGreaterThan(12);
    expect(taken()).toEqual(refused);
  });
});

test('when applications gather on one replica, clusters move', async () => {
  const { start, run, scheduler, weights } = openWorld();
  await run(async () => {
    const [a, b] = [start(), start()];
    await scheduler.sleep(5 * SECOND);
    const grown = [...a.ownedShards.shards].slice(0, 2);
    for (const shard of grown) weights.set(shard, 1000);
    await scheduler.sleep(20 * SECOND);
    expect(grown.filter((shard) => b.ownedShards.shards.has(shard))).toHaveLength(1);
  });
});

test('whoever comes, goes, stalls or is cut off, no shard ever has two writers, and each ends with one', async () => {
  for (let seed = 1; seed <= Number(process.env['FLEETSTEP_TEST_SEEDS'] ?? 6); seed++) {
    const world = openWorld(seed);
    const { start, run, scheduler, server, noise, replicas, weights, sizes } = world;
    const alive = () => replicas.filter((replica) => replica.alive);
    const later = () => scheduler.now() + noise.span(SECOND, 30 * SECOND);
    const events = {
      start: () => start(),
      startSole: () => start({ sharing: false }),
      stop: (one) => void one.stop(),
      kill: (one) => one.kill(),
      cut: (one) => (one.cutUntil = later()),
      stall: (one) => (one.stalledUntil = later()),
      deafen: (one) => (one.deafUntil = later()),
      grow: () => weights.set(noise.between(0, SHARD_COUNT - 1), noise.between(1, 500)),
    };
    await run(async () => {
      world.rough = true;
      for (let count = 0; count < 30; count++) {
        const odds = { start: 4, startSole: 2, stop: 3, kill: 1, cut: 1, stall: 1, deafen: 2, grow: 1 };
        events[alive().length < 2 ? 'start' : noise.weighted(odds)](noise.pick(alive()));
        await scheduler.sleep(noise.span(10, 15 * SECOND));
      }
      world.rough = false;
      for (const replica of alive()) replica.kill();
      const sharing = seed % 2 === 0;
      for (let count = 0; count < 2; count++) start({ sharing });
      await scheduler.sleep(40 * SECOND);
      expect(sum(sizes()), `seed ${seed}`).toBe(SHARD_COUNT);
      expect(server.all(LEASES).length).toBeLessThan(16);
    });
  }
});

test('a Lease that someone deletes is waited out, since its holder may not know', async () => {
  const { start, run, scheduler, server, sizes } = openWorld();
  await run(async () => {
    start();
    await scheduler.sleep(SECOND);
    const second = start();
    await scheduler.sleep(5 * SECOND);
    second.cutUntil = second.deafUntil = scheduler.now() + 60 * SECOND;
    server.lose(LEASES, server.get(LEASES, { namespace, name: 'fleetstep-engine-1' }));
    await scheduler.sleep(17 * SECOND);
    expect(sizes()).toEqual([SHARD_COUNT]);
  });
});
