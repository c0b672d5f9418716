import { REVERSE_DELETION } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { holdOn } from '../../api/hold.js';
import { keyOf, type OwnerReference } from '../../api/object.js';
import { NAMESPACES } from '../../api/resources.js';
import { mapLimit } from '../../kube/parallel.js';
import type { Outcome } from '../../kube/queue.js';
import { deletionWait } from '../../rollout/deletion-wait.js';
import { reverseOrder } from '../../rollout/deletion.js';
import { keeperOf, withKeeper } from '../../rollout/keeper.js';
import { deletesInReverse, mayDelete } from '../../rollout/policy.js';
import { BATCH } from '../../rollout/slots.js';
import { deadlineOf, stepFor, stepsOf } from '../../rollout/steps.js';
import { ABSENCE_CHECK, confirmAbsence } from './deletions.js';
import type { SetContext } from './fleet.js';
import { reportStall } from './report.js';

/** The owner by which an Application outlives its set, however that is deleted, and whether or not a controller runs. */
export async function keeperFor(context: SetContext, set: ApplicationSet): Promise<OwnerReference> {
  const fleet = context.fleetOf(set);
  const name = set.metadata.namespace ?? '';
  return (fleet.keeper ??= keeperOf(name, (await context.api.get(NAMESPACES, { name }))?.metadata.uid));
}

/** Puts the finalizer on a set that is to be taken down in reverse, or takes it off. */
export async function withFinalizer(
  context: SetContext,
  set: ApplicationSet,
  wanted: boolean,
): Promise<ApplicationSet> {
  const { finalizers = [], resourceVersion } = set.metadata;
  if (finalizers.includes(REVERSE_DELETION) === wanted) return set;
  const revised = wanted ? [...finalizers, REVERSE_DELETION] : finalizers.filter((name) => name !== REVERSE_DELETION);
  return context.sets.patch(set, { merge: { metadata: { resourceVersion, finalizers: revised } } });
}

export const needsFinalizer = ({ spec }: ApplicationSet): boolean => deletesInReverse(spec) && mayDelete(spec);

/** Gives the held applications their keeper, and returns the others. */
async function spareHeld(context: SetContext, set: ApplicationSet): Promise<Application[]> {
  const keeper = await keeperFor(context, set);
  const others: Application[] = [];
  for (const name of context.ownedBy(set)) {
    const live = context.applications.get(`${set.metadata.namespace}/${name}`);
    if (!live) continue;
    if (!holdOn(live, context.clock.now()) || live.metadata.deletionTimestamp) others.push(live);
    else if (withKeeper(live, keeper) !== live) await context.applications.update(withKeeper(live, keeper));
  }
  return others;
}

/** The applications of the last step that still has any. */
function lastStanding(set: ApplicationSet, owned: Application[]): Application[] {
  const steps = stepsOf(set.spec) ?? [];
  const inStep = (step: string): Application[] =>
    owned.filter(({ metadata }) => (stepFor(steps, metadata.labels)?.name ?? '') === step);
  return (
    reverseOrder(steps.map(({ name }) => name))
      .map(inStep)
      .find(({ length }) => length > 0) ?? []
  );
}

/** One application is enough to keep the set, so the first stands for all. */
async function awaitFinalizers(context: SetContext, set: ApplicationSet, [first]: Application[]): Promise<void> {
  const live = first && context.applications.get(keyOf(first));
  if (!live?.metadata.deletionTimestamp) return;
  const step = stepFor(stepsOf(set.spec) ?? [], live.metadata.labels);
  const { note, overdue } = deletionWait(live, deadlineOf(step), context.clock.now());
  if (note) await context.applications.update(note);
  if (overdue) await reportStall(context, set, overdue);
}

/** Deletes a deleted set's applications from the last step to the first, and then lets the set go. */
export async function tearDown(context: SetContext, set: ApplicationSet): Promise<Outcome> {
  const { finalizers = [] } = set.metadata;
  if (!finalizers.includes(REVERSE_DELETION)) return { kind: 'done' };
  // The garbage collector is taking the owner references off, and may be doing so at this very moment.
  const orphaning = finalizers.includes('orphan');
  const remaining = orphaning || !needsFinalizer(set) ? [] : lastStanding(set, await spareHeld(context, set));
  if (remaining.length === 0) {
    if ((await context.applications.verify()) > 0) return { kind: 'again', after: 0 };
    await withFinalizer(context, set, false);
    return { kind: 'done' };
  }
  const undeleted = remaining.filter(({ metadata }) => !metadata.deletionTimestamp).slice(0, BATCH);
  await mapLimit(undeleted, 16, (application) =>
    context.applications.delete(application, { resourceVersion: application.metadata.resourceVersion }),
  );
  context.announcer.applicationsDeleted(set, undeleted);
  const fleet = context.fleetOf(set);
  if (undeleted.length === 0 && context.clock.now() >= fleet.absenceCheckedAt + ABSENCE_CHECK) {
    fleet.absenceCheckedAt = context.clock.now();
    await confirmAbsence(context, remaining);
    await awaitFinalizers(context, set, remaining);
  }
  return { kind: 'again', after: ABSENCE_CHECK };
}
