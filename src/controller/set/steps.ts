import type { Rollout } from '../../api/rollout.js';
import { sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { earliest } from '../../rollout/application/assessment.js';
import { started } from '../../rollout/application/writes.js';
import { isRollback, type History } from '../../rollout/history/history.js';
import { rollbackTarget } from '../../rollout/history/rollback.js';
import { fitRolloutStatus } from '../../rollout/status/size-limit.js';
import { admit, decide, type Decision, type Moment } from '../../rollout/step/schedule.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import { guardedStarts } from '../argocd/empty-renders.js';
import { storing } from '../require-write.js';
import { survey } from './assessments.js';
import { clearDeletions, deleteApplications, type Clearance } from './deletions.js';
import { fenceLapsedClaims } from './fencing.js';
import { releaseRollback } from './rollouts.js';
import { answered, askChecks, sampleOf } from './sampling.js';
import type { Pass } from './state.js';
import { writeApplications } from './writer.js';

/** Lets the steps decide until they have nothing to add, so that one write passes a step and starts the next. */
async function settle(pass: Pass, stored: History): Promise<{ moment: Moment; decision: Decision }> {
  const { context, fleet } = pass;
  for (let history = stored; ;) {
    const moment: Moment = {
      situation: await survey(pass, history),
      board: fleet.board,
      sampleOf: (rollout, step, check) => sampleOf(fleet, rollout, step, check),
      now: context.clock.now(),
    };
    const decision = decide(moment);
    if (decision.history === history) return { moment, decision };
    history = decision.history;
  }
}

async function record({ context, set }: Pass, stored: History, decided: History): Promise<void> {
  for (const rollout of decided.rollouts) {
    const before = stored.numbered(rollout.spec.number) as Rollout;
    if (rollout === before) continue;
    const status = rollout.status && fitRolloutStatus(withoutLoginsIn(rollout.status));
    if (sameJson(before.status, status)) continue;
    const update = context.rollouts.update({ ...rollout, status }, { subresource: 'status' });
    const after = await storing(`the status of Rollout ${rollout.metadata.name}`, update);
    context.announcer.rolloutChanged(set, before, after);
  }
}

/** Answers a person's request for a rollback, or says why it cannot be answered. */
export async function rollBackOnRequest(pass: Pass, history: History, steps: NamedStep[]): Promise<string | undefined> {
  const from = history.rollbackRequest;
  if (!from?.spec.rollback) return undefined;
  const { to: number, by, reason } = from.spec.rollback;
  const to = rollbackTarget(history, from, number);
  if ('problem' in to)
    return `the rollback that ${by} asked for on rollout ${from.spec.number} cannot be done: ${to.problem}`;
  await releaseRollback(pass, steps, {
    from: history.newest ?? from,
    to,
    cause: `asked for by ${by}${reason ? `: ${reason}` : ''}`,
  });
  return undefined;
}

async function rollBackOnFailure(pass: Pass, { history, fault }: Decision, steps: NamedStep[]): Promise<void> {
  if (!fault || isRollback(fault.rollout) || pass.set.spec.strategy?.rollingSync?.onFailure !== 'Rollback') return;
  const to = rollbackTarget(history, fault.rollout);
  if ('problem' in to) return;
  const cause = `rollout ${fault.rollout.spec.number}: ${fault.message}`;
  await releaseRollback(pass, steps, { from: history.newest ?? fault.rollout, to, cause });
}

/** Moves the steps on. What they decide is on record in the Rollouts before any application hears of it. */
export async function steer(
  pass: Pass,
  stored: History,
  steps: NamedStep[],
): Promise<Pick<Decision, 'waits' | 'wakeAt'> & { clearance: Clearance }> {
  const { fleet } = pass;
  const counted = answered(fleet);
  const { moment, decision } = await settle(pass, stored);
  const clearance = await clearDeletions(pass, moment.situation);
  const { history, starts, deletions, evictions, wakeAt } = admit(moment, decision, clearance.cleared);
  await fenceLapsedClaims(pass, stored, clearance.cleared);
  await record(pass, stored, history);
  for (const key of counted) fleet.samples.delete(key);
  askChecks(pass, decision.checksDue);
  const launches = starts.map(({ standing: { live }, issue }) => ({
    live,
    started: started(moment.situation, live, issue, pass.context.clock.now()),
  }));
  await writeApplications(pass, [
    ...(await guardedStarts(pass, launches)),
    ...evictions.flatMap(({ eviction }) => eviction ?? []),
  ]);
  await deleteApplications(pass, deletions);
  await rollBackOnFailure(pass, decision, steps);
  return { waits: decision.waits, clearance, wakeAt: earliest(wakeAt, decision.wakeAt) };
}
