import type { Rollout } from '../../api/rollout.js';
import { sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { earliest } from '../../lib/time.js';
import { startApplication } from '../../rollout/application/writes.js';
import type { History } from '../../rollout/history/history.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { fitRolloutStatus } from '../../rollout/status/size-limit.js';
import { decideSteps, type Decision } from '../../rollout/step/decide-all.js';
import { scheduleStarts } from '../../rollout/step/schedule.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { requireWrite } from '../require-write.js';
import { refreshAssessments } from './assessments.js';
import type { SetReconcile } from './context.js';
import { clearDeletions, deleteApplications, type Clearance } from './deletions.js';
import { fenceLapsedClaims } from './fencing.js';
import { rollBackOnFailure } from './rollbacks.js';
import { answeredChecks, sampleChecks, sampleLookup } from './sampling.js';
import { writeApplications } from './writer.js';

/** Lets the steps decide until they have nothing to add, so that one write passes a step and starts the next. */
async function decideUntilStable(
  reconcile: SetReconcile,
  history: History,
): Promise<Decision & { pipeline: Pipeline; now: number }> {
  const pipeline = await refreshAssessments(reconcile, history);
  const now = reconcile.context.clock.now();
  const decision = decideSteps(pipeline, sampleLookup(reconcile.state), now);
  return decision.history === history ? { ...decision, pipeline, now } : decideUntilStable(reconcile, decision.history);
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

export interface StepsResult extends Pick<Decision, 'waits' | 'wakeAt'> {
  clearance: Clearance;
}

/** Moves the steps on. What they decide is on record in the Rollouts before any Application is written. */
export async function reconcileSteps(
  reconcile: SetReconcile,
  stored: History,
  steps: NamedStep[],
): Promise<StepsResult> {
  const { context, state } = reconcile;

  // Decide which steps start, pass or fail, and then which applications get the free slots.
  const counted = answeredChecks(state);
  const decision = await decideUntilStable(reconcile, stored);
  const { pipeline, open, now } = decision;
  const clearance = await clearDeletions(reconcile, pipeline);
  const plan = scheduleStarts({ pipeline, open, cleared: clearance.cleared, now });

  // Put that on record, with a claim on each slot.
  await fenceLapsedClaims(reconcile, stored, clearance.cleared);
  await writeRolloutStatus(reconcile, stored, plan.history);
  for (const key of counted) state.pipeline.samples.delete(key);

  // Act on it.
  sampleChecks(reconcile, decision.checksDue);
  const starts = plan.starts.map(({ app: { live }, request }) => ({
    live,
    started: startApplication(pipeline, live, request, context.clock.now()),
  }));
  const preemptions = plan.preemptions.flatMap(({ preemptWrite }) => preemptWrite ?? []);
  await writeApplications(reconcile, [...(await context.driver.reviewStarts(reconcile, starts)), ...preemptions]);
  await deleteApplications(reconcile, plan.deletions);
  await rollBackOnFailure(reconcile, decision, steps);
  return { waits: decision.waits, clearance, wakeAt: earliest(plan.wakeAt, decision.wakeAt) };
}
