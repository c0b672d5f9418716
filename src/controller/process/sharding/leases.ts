import type { Lease } from '../../../kube/lease.js';
import { isObject } from '../../../lib/json.js';
import type { Deal } from './assign.js';
import { ALL_SHARDS, decodeShards, encodeShards } from './shards.js';

/** The leader's Lease. */
export const LEASE_NAME = 'fleetstep';
/** Ends the identity of a replica that shares. A leader without it takes every cluster for itself. */
export const SHARING = '_sharing';

/** On a seat: the shards that its holder works on, or is about to. */
const CLAIMS = 'fleetstep.dev/shards';
/** On the dealer's seat: the shards that each replica should have. */
const DEAL = 'fleetstep.dev/deal';

/** A seat is the Lease of one replica that shares. A vacant one is used again, so none is ever deleted. */
export const seatName = (seat: number): string => `${LEASE_NAME}-engine-${seat}`;

export function seatNumber(name: string): number | undefined {
  const seat = Number(name.slice(name.lastIndexOf('-') + 1));
  return name === seatName(seat) ? seat : undefined;
}

/** A replica that may be writing to the clusters of these shards. */
export interface Claimant {
  identity: string;
  shards: ReadonlySet<number>;
}

export function claimantOf({ metadata, spec }: Lease): Claimant | undefined {
  const identity = spec?.holderIdentity;
  if (!identity) return undefined;
  if (metadata.name === LEASE_NAME) return identity.endsWith(SHARING) ? undefined : { identity, shards: ALL_SHARDS };
  if (seatNumber(metadata.name) === undefined) return undefined;
  // A claim that cannot be read may cover anything.
  return { identity, shards: decodeShards(metadata.annotations?.[CLAIMS]) ?? ALL_SHARDS };
}

export function dealOn({ metadata }: Lease): Deal | undefined {
  try {
    const hands: unknown = JSON.parse(metadata.annotations?.[DEAL] ?? 'null');
    if (!isObject(hands)) return undefined;
    return new Map(Object.entries(hands).map(([replica, shards]) => [replica, decodeShards(shards) ?? new Set()]));
  } catch {
    return undefined;
  }
}

export function seatAnnotations(claims: Iterable<number>, deal?: Deal): Record<string, string> {
  const hands = deal && Object.fromEntries([...deal].map(([replica, shards]) => [replica, encodeShards(shards)]));
  return { [CLAIMS]: encodeShards(claims), ...(hands && { [DEAL]: JSON.stringify(hands) }) };
}
