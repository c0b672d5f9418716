import { ALL_SHARDS } from './shards.js';

/** The shards that each replica should have, by its identity. */
export type ShardAssignment = ReadonlyMap<string, ReadonlySet<number>>;

/** A move costs a cluster its watches and renders, so a gap below this part of an even share is left alone. */
const TOLERANCE = 0.1;
/** A shard that is nearly as heavy as the gap would only turn it round, and come back with the next small change. */
const MOST_OF_GAP = 0.75;

interface ReplicaLoad {
  replica: string;
  /** Shards, with their weights. */
  shards: Map<number, number>;
  load: number;
}

function addShard(load: ReplicaLoad, shard: number, weight: number): void {
  load.shards.set(shard, weight);
  load.load += weight;
}

const lightest = (loads: ReplicaLoad[]): ReplicaLoad =>
  loads.reduce((least, load) => (load.load < least.load ? load : least));

function nearestHalf({ shards }: ReplicaLoad, gap: number): { shard?: number; weight: number } {
  const best: { shard?: number; weight: number } = { weight: 0 };
  shards.forEach((weight, shard) => {
    if (weight <= gap * MOST_OF_GAP && Math.abs(gap / 2 - weight) < Math.abs(gap / 2 - best.weight))
      Object.assign(best, { shard, weight });
  });
  return best;
}

/** Moves the shard that best closes a gap to the lightest replica. False if no move is worth making. */
function narrow(loads: ReplicaLoad[], tolerated: number): boolean {
  const taker = lightest(loads);
  for (const giver of loads.toSorted((a, b) => b.load - a.load)) {
    const gap = giver.load - taker.load;
    if (gap <= tolerated) return false;
    const { shard, weight } = nearestHalf(giver, gap);
    if (shard === undefined) continue;
    giver.shards.delete(shard);
    giver.load -= weight;
    addShard(taker, shard, weight);
    return true;
  }
  return false;
}

function spread(replicas: string[], weights: [number, number][], before: ShardAssignment): ReplicaLoad[] {
  const loads = replicas.map((replica): ReplicaLoad => ({ replica, shards: new Map(), load: 0 }));
  const orphans: [number, number][] = [];
  for (const [shard, weight] of weights) {
    const owner = loads.find(({ replica }) => before.get(replica)?.has(shard));
    if (owner) addShard(owner, shard, weight);
    else orphans.push([shard, weight]);
  }
  for (const [shard, weight] of orphans.sort(([, a], [, b]) => b - a)) addShard(lightest(loads), shard, weight);
  const tolerated = (TOLERANCE * loads.reduce((total, { load }) => total + load, 0)) / loads.length;
  while (narrow(loads, tolerated));
  return loads;
}

/**
 * Gives every shard to one of the replicas, so that each has about as many applications, and moves as little as it can.
 * Empty shards are spread as well, so that a new cluster has an owner at once.
 */
export function assignShards(
  replicas: string[],
  applications: ReadonlyMap<number, number>,
  before: ShardAssignment,
): ShardAssignment {
  const assigned = new Map(replicas.map((replica) => [replica, new Set<number>()]));
  if (replicas.length === 0) return assigned;
  const empty = [...ALL_SHARDS]
    .filter((shard) => !applications.has(shard))
    .map((shard): [number, number] => [shard, 1]);
  for (const { replica, shards } of [
    ...spread(replicas, [...applications], before),
    ...spread(replicas, empty, before),
  ])
    for (const shard of shards.keys()) assigned.get(replica)?.add(shard);
  return assigned;
}
