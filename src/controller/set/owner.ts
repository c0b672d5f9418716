import type { ApplicationSet } from '../../api/application-set.js';
import { keyOf } from '../../api/object.js';
import type { SetReconcile } from './context.js';

/** Ends a reconcile whose set has been deleted or replaced since it began. */
export class SetGone extends Error {}

function requireSame({ set }: SetReconcile, current: ApplicationSet | undefined): void {
  if (!current || current.metadata.uid !== set.metadata.uid || current.metadata.deletionTimestamp) throw new SetGone();
}

/** Enough before a write to what the set owns already. */
export function expectOwner(reconcile: SetReconcile): void {
  requireSame(reconcile, reconcile.context.sets.get(keyOf(reconcile.set)));
}

/**
 * Asks the server, before the set is named as an owner. The cache may not have heard of its deletion, and the garbage
 * collector deletes whatever names a deleted owner, an Application's workloads included.
 */
export async function confirmOwner(reconcile: SetReconcile): Promise<void> {
  requireSame(reconcile, await reconcile.context.sets.refresh(reconcile.set.metadata));
}
