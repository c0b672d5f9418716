/**
 * When a set is deleted, the garbage collector deletes its Applications, and may be quicker than a new set that generates
 * them too. That set takes the cascade off such an Application (see set/hand-over.ts), so it is given time to.
 */
import { HAND_OVER } from '../../../api/annotations.js';
import type { ApplicationSet } from '../../../api/application-set.js';
import { fromServer } from '../../../api/argo-set.js';
import { controllerOf } from '../../../api/object.js';
import { APPLICATION_SETS } from '../../../api/resources.js';
import { setResourcesOf } from '../../context.js';
import { Overtaken, type ClusterPass } from '../context.js';
import type { Advance, Run } from '../operation/attempt.js';

/** A set that has not reported by then is broken, and does not keep others from being deleted. */
const PATIENCE = 120_000;
const RECHECK = 500;

/** What the deletion of an Application's objects waits for, if anything. */
export async function awaitSuccessor(pass: ClusterPass, run: Run): Promise<Advance | undefined> {
  const { application, context, link, clock } = pass;
  const { namespace = '', resourceVersion } = application.metadata;
  const owner = controllerOf(application);
  if (owner?.kind !== APPLICATION_SETS.kind || run.unclaimed || clock.now() - run.beganAt > PATIENCE) return undefined;
  const list = async (): Promise<ApplicationSet[]> => {
    const lists = setResourcesOf(context).map((resource) => context.api.list<ApplicationSet>(resource, { namespace }));
    return (await Promise.all(lists)).flatMap(({ items }) => items.map((set) => fromServer(set)));
  };
  const sets = await link.sets.get(
    namespace,
    { since: Math.max(run.beganAt, clock.now() - RECHECK), now: clock.now() },
    list,
  );
  const undecided = sets.find(({ metadata: { uid, generation, deletionTimestamp, finalizers }, status }) => {
    if (uid === owner.uid) return deletionTimestamp !== undefined && finalizers?.includes(HAND_OVER);
    return deletionTimestamp === undefined && status?.observedGeneration !== generation;
  });
  if (undecided) {
    pass.later(RECHECK);
    return {
      kind: 'wait',
      message: `Waiting for set ${undecided.metadata.name}, which may hand this Application over or take it`,
    };
  }
  // A set acts before it reports, so the Application as it is now tells.
  if (sets.some(({ metadata }) => metadata.uid !== owner.uid)) {
    const present = await context.applications.refresh(application.metadata);
    if (present?.metadata.resourceVersion !== resourceVersion) throw new Overtaken('the Application has changed');
  }
  run.unclaimed = true;
  return undefined;
}
