import type { Rollout } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import { isRollback, type History } from '../../rollout/history/history.js';
import { restoredPlan } from '../../rollout/history/plan.js';
import { rollbackTarget, undoesPromotion, withAncestors } from '../../rollout/history/rollback.js';
import type { Decision } from '../../rollout/step/decide-all.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { LaneReconcile } from './context.js';
import { planOf, storedHistory, storedRollouts } from './plans.js';
import { createRollout } from './rollouts.js';

/** Makes a Rollout of an earlier plan. It reads nothing but the cluster, so it works while Git is down. */
async function createRollback(reconcile: LaneReconcile, history: History, to: Rollout, cause: string): Promise<void> {
  const steps = stepsOf(reconcile.set.spec) ?? [];
  const current = await planOf(reconcile, history.newestGenerated ?? to);
  const plan = await restoredPlan(await planOf(reconcile, to), current, steps);
  const restores = to.spec.restores ?? to.spec.number;
  await createRollout(reconcile, history.newest, plan, { restores, cause: clip(cause, 512) });
}

/** Answers a person's request for a rollback, or says why it cannot be answered. */
export async function rollBackOnRequest(reconcile: LaneReconcile): Promise<string | undefined> {
  const history = storedHistory(reconcile, reconcile.lane.name);
  const from = history.rollbackRequest;
  if (!from?.spec.rollback) return undefined;
  const { to: number, by, reason } = from.spec.rollback;
  const to = rollbackTarget(withAncestors(history, storedRollouts(reconcile)), from, number);
  if ('problem' in to)
    return `the rollback that ${by} asked for on rollout ${from.spec.number} cannot be done: ${to.problem}`;
  await createRollback(reconcile, history, to, `asked for by ${by}${reason ? `: ${reason}` : ''}`);
  return undefined;
}

/** A step that was given a hotfix never goes back by itself, unless the hotfix is what failed there. */
export async function rollBackOnFailure(reconcile: LaneReconcile, { history, fault }: Decision): Promise<void> {
  if (!fault || isRollback(fault.rollout) || reconcile.set.spec.strategy?.rollingSync?.onFailure !== 'Rollback') return;
  const to = rollbackTarget(withAncestors(history, storedRollouts(reconcile)), fault.rollout);
  if ('problem' in to || undoesPromotion(history, to, fault)) return;
  await createRollback(reconcile, history, to, `rollout ${fault.rollout.spec.number}: ${fault.message}`);
}
