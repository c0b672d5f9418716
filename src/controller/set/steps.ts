import type { Rollout } from '../../api/rollout.js';
import { sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { earliest } from '../../rollout/application/assessment.js';
import { startApplication } from '../../rollout/application/writes.js';
import { isRollback, type History } from '../../rollout/history/history.js';
import { rollbackTarget } from '../../rollout/history/rollback.js';
import { fitRolloutStatus } from '../../rollout/status/size-limit.js';
import { admit, decide, type Decision, type Moment } from '../../rollout/step/schedule.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { guardedStarts } from '../argocd/empty-renders.js';
import { requireWrite } from '../require-write.js';
import { refreshAssessments } from './assessments.js';
import { clearDeletions, deleteApplications, type Clearance } from './deletions.js';
import { fenceLapsedClaims } from './fencing.js';
import { createRollback } from './rollouts.js';
import { answered, sampleChecks, sampleOf } from './sampling.js';
import type { SetReconcile } from './state.js';
import { writeApplications } from './writer.js';

/** Lets the steps decide until they have nothing to add, so that one write passes a step and starts the next. */
async function decideUntilStable(
  reconcile: SetReconcile,
  stored: History,
): Promise<{ input: Moment; decision: Decision }> {
  const { context, state } = reconcile;
  for (let history = stored; ;) {
    const input: Moment = {
      pipeline: await refreshAssessments(reconcile, history),
      apps: state.apps,
      sampleOf: (rollout, step, check) => sampleOf(state, rollout, step, check),
      now: context.clock.now(),
    };
    const decision = decide(input);
    if (decision.history === history) return { input, decision };
    history = decision.history;
  }
}

async function writeRolloutStatus({ context, set }: SetReconcile, stored: History, decided: History): Promise<void> {
  for (const rollout of decided.rollouts) {
    const before = stored.numbered(rollout.spec.number) as Rollout;
    if (rollout === before) continue;
    const status = rollout.status && fitRolloutStatus(withoutLoginsIn(rollout.status));
    if (sameJson(before.status, status)) continue;
    const update = context.rollouts.update({ ...rollout, status }, { subresource: 'status' });
    const after = await requireWrite(`the status of Rollout ${rollout.metadata.name}`, update);
    context.setEvents.rolloutChanged(set, before, after);
  }
}

/** Answers a person's request for a rollback, or says why it cannot be answered. */
export async function rollBackOnRequest(
  reconcile: SetReconcile,
  history: History,
  steps: NamedStep[],
): Promise<string | undefined> {
  const from = history.rollbackRequest;
  if (!from?.spec.rollback) return undefined;
  const { to: number, by, reason } = from.spec.rollback;
  const to = rollbackTarget(history, from, number);
  if ('problem' in to)
    return `the rollback that ${by} asked for on rollout ${from.spec.number} cannot be done: ${to.problem}`;
  await createRollback(reconcile, steps, {
    from: history.newest ?? from,
    to,
    cause: `asked for by ${by}${reason ? `: ${reason}` : ''}`,
  });
  return undefined;
}

async function rollBackOnFailure(
  reconcile: SetReconcile,
  { history, fault }: Decision,
  steps: NamedStep[],
): Promise<void> {
  if (!fault || isRollback(fault.rollout) || reconcile.set.spec.strategy?.rollingSync?.onFailure !== 'Rollback') return;
  const to = rollbackTarget(history, fault.rollout);
  if ('problem' in to) return;
  const cause = `rollout ${fault.rollout.spec.number}: ${fault.message}`;
  await createRollback(reconcile, steps, { from: history.newest ?? fault.rollout, to, cause });
}

/** Moves the steps on. What they decide is on record in the Rollouts before any application hears of it. */
export async function reconcileSteps(
  reconcile: SetReconcile,
  stored: History,
  steps: NamedStep[],
): Promise<Pick<Decision, 'waits' | 'wakeAt'> & { clearance: Clearance }> {
  const { state } = reconcile;
  const counted = answered(state);
  const { input, decision } = await decideUntilStable(reconcile, stored);
  const clearance = await clearDeletions(reconcile, input.pipeline);
  const { history, starts, deletions, preemptions, wakeAt } = admit(input, decision, clearance.cleared);
  await fenceLapsedClaims(reconcile, stored, clearance.cleared);
  await writeRolloutStatus(reconcile, stored, history);
  for (const key of counted) state.samples.delete(key);
  sampleChecks(reconcile, decision.checksDue);
  const pending = starts.map(({ app: { live }, request }) => ({
    live,
    started: startApplication(input.pipeline, live, request, reconcile.context.clock.now()),
  }));
  await writeApplications(reconcile, [
    ...(await guardedStarts(reconcile, pending)),
    ...preemptions.flatMap(({ preemptWrite }) => preemptWrite ?? []),
  ]);
  await deleteApplications(reconcile, deletions);
  await rollBackOnFailure(reconcile, decision, steps);
  return { waits: decision.waits, clearance, wakeAt: earliest(wakeAt, decision.wakeAt) };
}
