import type { Lease } from '../../../kube/lease.js';
import { isObject } from '../../../lib/json.js';
import type { ShardAssignment } from './assign.js';
import { ALL_SHARDS, decodeShards, encodeShards } from './shards.js';

/** The leader's Lease. */
export const LEASE_NAME = 'fleetstep';
/** Ends the identity of a replica that shares. A leader without it takes every cluster for itself. */
export const SHARING = '_sharing';

/** On a member Lease: the shards that its holder works on, or is about to. */
const SHARDS = 'fleetstep.dev/shards';
/** On the lowest member Lease: the shards that each replica should have. */
const ASSIGNMENT = 'fleetstep.dev/deal';

/** Each replica that shares holds one such Lease. A vacant one is used again, so none is ever deleted. */
export const memberLeaseName = (number: number): string => `${LEASE_NAME}-engine-${number}`;

export function memberNumber(name: string): number | undefined {
  const number = Number(name.slice(name.lastIndexOf('-') + 1));
  return name === memberLeaseName(number) ? number : undefined;
}

/** A replica that may be writing to the clusters of these shards. */
export interface ShardHolder {
  identity: string;
  shards: ReadonlySet<number>;
}

export function shardHolderOf({ metadata, spec }: Lease): ShardHolder | undefined {
  const identity = spec?.holderIdentity;
  if (!identity) return undefined;
  if (metadata.name === LEASE_NAME) return identity.endsWith(SHARING) ? undefined : { identity, shards: ALL_SHARDS };
  if (memberNumber(metadata.name) === undefined) return undefined;
  // A list that cannot be read may cover anything.
  return { identity, shards: decodeShards(metadata.annotations?.[SHARDS]) ?? ALL_SHARDS };
}

export function assignmentOn({ metadata }: Lease): ShardAssignment | undefined {
  try {
    const loads: unknown = JSON.parse(metadata.annotations?.[ASSIGNMENT] ?? 'null');
    if (!isObject(loads)) return undefined;
    return new Map(Object.entries(loads).map(([replica, shards]) => [replica, decodeShards(shards) ?? new Set()]));
  } catch {
    return undefined;
  }
}

export function memberAnnotations(shards: Iterable<number>, assignment?: ShardAssignment): Record<string, string> {
  const loads =
    assignment && Object.fromEntries([...assignment].map(([replica, shards]) => [replica, encodeShards(shards)]));
  return { [SHARDS]: encodeShards(shards), ...(loads && { [ASSIGNMENT]: JSON.stringify(loads) }) };
}
