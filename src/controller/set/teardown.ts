import { REVERSE_DELETION } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { holdOn } from '../../api/hold.js';
import { keyOf } from '../../api/object.js';
import type { Outcome } from '../../kube/queue.js';
import { deletionWait } from '../../rollout/application/deletion-wait.js';
import { deletesInReverse, mayDelete, reverseOrder } from '../../rollout/policy.js';
import { BATCH } from '../../rollout/step/slots.js';
import { deadlineOf, stepFor, stepsOf } from '../../rollout/step/strategy.js';
import type { SetContext } from './context.js';
import { ABSENCE_CHECK, confirmAbsence, deleteEach } from './deletions.js';
import { handOver, withFinalizer } from './hand-over.js';
import { keepHeld } from './holds.js';
import { reportStall } from './status.js';

export const needsFinalizer = ({ spec }: ApplicationSet): boolean => deletesInReverse(spec) && mayDelete(spec);

/** The applications that go with the set. */
function unheld(context: SetContext, set: ApplicationSet): Application[] {
  return context
    .ownedBy(set)
    .flatMap((name) => context.applications.get(`${set.metadata.namespace}/${name}`) ?? [])
    .filter((live) => !holdOn(live, context.clock.now()) || live.metadata.deletionTimestamp);
}

/** The applications of the last step that still has any. */
function lastPopulatedStep(set: ApplicationSet, owned: Application[]): Application[] {
  const steps = stepsOf(set.spec) ?? [];
  const inStep = (step: string): Application[] =>
    owned.filter(({ metadata }) => (stepFor(steps, metadata.labels)?.name ?? '') === step);
  const groups = reverseOrder(steps.map(({ name }) => name)).map(inStep);
  return groups.find(({ length }) => length > 0) ?? [];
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
export async function tearDown(context: SetContext, deleted: ApplicationSet): Promise<Outcome> {
  const set = await handOver(context, deleted);
  if (!set) return { kind: 'again', after: 1000 };
  const { finalizers = [] } = set.metadata;
  if (!finalizers.includes(REVERSE_DELETION)) return { kind: 'done' };
  // The garbage collector is taking the owner references off, and may be doing so at this very moment.
  const orphaning = finalizers.includes('orphan');
  const remaining = orphaning || !needsFinalizer(set) ? [] : lastPopulatedStep(set, unheld(context, set));
  if (remaining.length === 0) {
    if ((await context.applications.verify()) > 0) return { kind: 'again', after: 0 };
    await keepHeld(context, keyOf(set));
    await withFinalizer(context, set, REVERSE_DELETION, false);
    return { kind: 'done' };
  }
  const undeleted = remaining.filter(({ metadata }) => !metadata.deletionTimestamp).slice(0, BATCH);
  const state = context.stateOf(set);
  await deleteEach({ context, set, state }, undeleted);
  const refusal = undeleted.map(({ metadata }) => state.refusals.get(metadata.name)).find(Boolean);
  if (refusal) await reportStall(context, set, { reason: 'WriteRefused', message: refusal.message });
  if (undeleted.length === 0 && context.clock.now() >= state.absenceCheckedAt + ABSENCE_CHECK) {
    state.absenceCheckedAt = context.clock.now();
    await confirmAbsence(context, remaining);
    await awaitFinalizers(context, set, remaining);
  }
  return { kind: 'again', after: ABSENCE_CHECK };
}
