import { DISARMED, REVERSE_DELETION } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { holdOn } from '../../api/hold.js';
import { keyOf } from '../../api/object.js';
import { ticketOf } from '../../api/ticket.js';
import type { Outcome } from '../../kube/queue.js';
import { groupBy } from '../../lib/lists.js';
import { deletionWait } from '../../rollout/application/deletion-wait.js';
import { History } from '../../rollout/history/history.js';
import { deletesInReverse, mayDelete, reverseOrder } from '../../rollout/policy.js';
import { BATCH } from '../../rollout/step/slots.js';
import { deadlineOf, laneFor, lanesOf, stepFor, stepsOf } from '../../rollout/step/strategy.js';
import type { SetContext, SetScope } from './context.js';
import { ABSENCE_CHECK, confirmAbsence, deleteEach } from './deletions.js';
import { isEntangled, leavingDependantsOf } from './dependencies.js';
import { handOver, withFinalizer } from './hand-over.js';
import { keepHeld } from './holds.js';
import { storedRollouts } from './plans.js';
import { reportStall } from './write-status.js';

/** `kubectl delete` of two sets reaches the second a moment after the first. */
const COMPANION_WAIT = 3000;

/** Until a set has been generated, it keeps the finalizer if it has it. */
export function needsFinalizer(scope: SetScope): boolean {
  const { spec, metadata } = scope.set;
  if (metadata.annotations?.[DISARMED]) return false;
  return (
    mayDelete(spec) &&
    (deletesInReverse(spec) || (isEntangled(scope) ?? metadata.finalizers?.includes(REVERSE_DELETION) ?? false))
  );
}

/** The applications that go with the set. */
function unheld(context: SetContext, set: ApplicationSet): Application[] {
  return context
    .applicationsOf(set)
    .filter((live) => !holdOn(live, context.clock.now()) || live.metadata.deletionTimestamp);
}

/** The applications of the last step that still has any, in each lane. Tickets tell the steps of a strategy that is gone. */
function lastPopulatedSteps(scope: SetScope, owned: Application[]): Application[] {
  const { spec } = scope.set;
  if (!deletesInReverse(spec)) return owned;
  const steps = stepsOf(spec) ?? [];
  const order = reverseOrder(
    steps.length > 0 ? steps.map(({ name }) => name) : (new History(storedRollouts(scope)).newest?.spec.steps ?? []),
  );
  const stepOf = (live: Application): string =>
    (steps.length > 0 ? stepFor(steps, live.metadata.labels)?.name : ticketOf(live)?.step) ?? '';
  return [...groupBy(owned, ({ metadata }) => laneFor(lanesOf(spec)?.by, metadata.labels)).values()].flatMap((lane) => {
    const byStep = groupBy(lane, stepOf);
    return order.map((step) => byStep.get(step)).find(Boolean) ?? lane;
  });
}

/** Whether what depends on an application has gone, or is staying. */
function isFreeToGo(scope: SetScope, { metadata: { namespace, name, deletionTimestamp } }: Application): boolean {
  const { context, state } = scope;
  if (deletionTimestamp || context.dependencies.dependantsOf(namespace, name).length === 0) return true;
  const waited = context.clock.now() - (state.deletedAt ??= context.clock.now());
  return waited >= COMPANION_WAIT && leavingDependantsOf(scope, name).length === 0;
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

/** Deletes a deleted set's applications from the last step to the first and dependants first, and then lets the set go. */
export async function tearDown(context: SetContext, deleted: ApplicationSet): Promise<Outcome> {
  const handedOver = await handOver(context, deleted);
  if (!handedOver) return { kind: 'again', after: 1000 };
  const { set } = context.resolve(handedOver);
  const state = context.stateOf(set);
  const scope = { context, set, state };
  const { finalizers = [] } = set.metadata;
  if (!finalizers.includes(REVERSE_DELETION)) return { kind: 'done' };
  // The garbage collector is taking the owner references off, and may be doing so at this very moment.
  const orphaning = finalizers.includes('orphan');
  const remaining = orphaning || !mayDelete(set.spec) ? [] : lastPopulatedSteps(scope, unheld(context, set));
  if (remaining.length === 0) {
    if ((await context.applications.verify()) > 0) return { kind: 'again', after: 0 };
    await keepHeld(context, keyOf(set));
    await withFinalizer(context, set, REVERSE_DELETION, false);
    return { kind: 'done' };
  }
  const due = remaining.filter((live) => isFreeToGo(scope, live));
  const undeleted = due.filter(({ metadata }) => !metadata.deletionTimestamp).slice(0, BATCH);
  await deleteEach(scope, undeleted);
  const refusal = undeleted.map(({ metadata }) => state.refusals.get(metadata.name)).find(Boolean);
  if (refusal) await reportStall(context, set, { reason: 'WriteRefused', message: refusal.message });
  if (undeleted.length === 0 && context.clock.now() >= state.absenceCheckedAt + ABSENCE_CHECK) {
    state.absenceCheckedAt = context.clock.now();
    await confirmAbsence(context, due);
    await awaitFinalizers(context, set, due);
  }
  return { kind: 'again', after: due.length < remaining.length ? COMPANION_WAIT : ABSENCE_CHECK };
}
