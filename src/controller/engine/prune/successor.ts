/**
 * When a set is deleted, the garbage collector deletes its Applications, and may be quicker than a new set that generates
 * them too. That set takes the cascade off such an Application (see set/hand-over.ts), so it is given time to.
 */
import { HAND_OVER } from '../../../api/annotations.js';
import type { ApplicationSet } from '../../../api/application-set.js';
import { fromServer } from '../../../api/argo-set.js';
import { controllerOf } from '../../../api/object.js';
import { APPLICATION_SETS } from '../../../api/resources.js';
import type { ActionResult } from '../../../sync/sequence.js';
import { setResourcesOf } from '../../context.js';
import { ConflictError } from '../application-store.js';
import type { ClusterReconcile } from '../context.js';
import type { SyncAttempt } from '../operation/attempt.js';

/** A set that has not reported by then is broken, and does not keep others from being deleted. */
const MAX_WAIT = 120_000;
const RECHECK = 500;

/** What the deletion of an Application's objects waits for, if anything. */
export async function awaitSuccessor(
  reconcile: ClusterReconcile,
  attempt: SyncAttempt,
): Promise<ActionResult | undefined> {
  const { context, clusterCache, clock } = reconcile;
  const { application } = reconcile.store;
  const { namespace = '', resourceVersion } = application.metadata;
  const owner = controllerOf(application);
  if (owner?.kind !== APPLICATION_SETS.kind || attempt.noSuccessor || clock.now() - attempt.beganAt > MAX_WAIT)
    return undefined;
  const list = async (): Promise<ApplicationSet[]> => {
    const lists = setResourcesOf(context).map((resource) => context.api.list<ApplicationSet>(resource, { namespace }));
    return (await Promise.all(lists)).flatMap(({ items }) => items.map((set) => fromServer(set)));
  };
  const age = { since: Math.max(attempt.beganAt, clock.now() - RECHECK), now: clock.now() };
  const sets = await clusterCache.sets.get(namespace, age, list);
  const undecided = sets.find(({ metadata: { uid, generation, deletionTimestamp, finalizers }, status }) => {
    if (uid === owner.uid) return deletionTimestamp !== undefined && finalizers?.includes(HAND_OVER);
    return deletionTimestamp === undefined && status?.observedGeneration !== generation;
  });
  if (undecided) {
    reconcile.requeueAfter(RECHECK);
    return {
      kind: 'wait',
      message: `Waiting for set ${undecided.metadata.name}, which may hand this Application over or take it`,
    };
  }
  // A set acts before it reports, so the Application as it is now tells.
  if (sets.some(({ metadata }) => metadata.uid !== owner.uid)) {
    const present = await context.applications.refresh(application.metadata);
    if (present?.metadata.resourceVersion !== resourceVersion) throw new ConflictError('the Application has changed');
  }
  attempt.noSuccessor = true;
  return undefined;
}
