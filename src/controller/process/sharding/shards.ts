import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';

/** Replicas of different versions share Leases, so neither this number nor `shardOf` may ever change. */
export const SHARD_COUNT = 1024;
export const ALL_SHARDS: ReadonlySet<number> = new Set(Array(SHARD_COUNT).keys());

/** One spelling for a server: the case of its host, a default port and a trailing slash make no difference. */
function spelling(server: string): string {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  return (url ? url.origin + url.pathname : server).replace(/\/+$/, '');
}

const known = new LRUCache<string, number>({ max: 20_000 });

export function shardOf(server: string): number {
  let shard = known.get(server);
  if (shard === undefined) {
    shard = createHash('sha256').update(spelling(server)).digest().readUInt16BE() % SHARD_COUNT;
    known.set(server, shard);
  }
  return shard;
}

/** A bit for each shard, in base64. */
export function encodeShards(shards: Iterable<number>): string {
  const bits = Buffer.alloc(SHARD_COUNT / 8);
  for (const shard of shards) bits[shard >> 3] = (bits[shard >> 3] ?? 0) | (1 << (shard & 7));
  return bits.toString('base64');
}

/** Every renewal repeats the same few texts. */
const decoded = new LRUCache<string, ReadonlySet<number>>({ max: 256 });

/** Undefined for anything that `encodeShards` did not write. */
export function decodeShards(text: unknown): ReadonlySet<number> | undefined {
  if (typeof text !== 'string') return undefined;
  const seen = decoded.get(text);
  if (seen) return seen;
  const bits = Buffer.from(text, 'base64');
  if (bits.length !== SHARD_COUNT / 8) return undefined;
  const shards = new Set([...ALL_SHARDS].filter((shard) => bits.readUInt8(shard >> 3) & (1 << (shard & 7))));
  decoded.set(text, shards);
  return shards;
}
