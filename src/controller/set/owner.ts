import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf } from '../../api/object.js';
import type { Pass } from './state.js';

/** Ends a pass whose set has been deleted or replaced since it began. */
export class SetGone extends Error {}

function requireSame({ set }: Pass, current: ApplicationSet | undefined): void {
  if (!current || current.metadata.uid !== set.metadata.uid || current.metadata.deletionTimestamp) throw new SetGone();
}

/** Enough before a write to what the set owns already. */
export function expectOwner(pass: Pass): void {
  requireSame(pass, pass.context.sets.get(keyOf(pass.set)));
}

/**
 * Asks the server, before the set is named as an owner. The cache may not have heard of its deletion, and the garbage
 * collector deletes whatever names a deleted owner, an Application's workloads included.
 */
export async function confirmOwner(pass: Pass): Promise<void> {
  requireSame(pass, await pass.context.sets.refresh(pass.set.metadata));
}
