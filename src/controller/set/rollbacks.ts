import type { Rollout } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import { isRollback, type History } from '../../rollout/history/history.js';
import { restoredPlan } from '../../rollout/history/plan.js';
import { rollbackTarget } from '../../rollout/history/rollback.js';
import type { Decision } from '../../rollout/step/decide-all.js';
import type { NamedStep } from '../../rollout/step/strategy.js';
import type { SetReconcile } from './context.js';
import { planOf } from './plans.js';
import { createRollout } from './rollouts.js';

/** Makes a Rollout of an earlier plan. It reads nothing but the cluster, so it works while Git is down. */
async function createRollback(
  reconcile: SetReconcile,
  steps: NamedStep[],
  rollback: { from: Rollout; to: Rollout; cause: string },
): Promise<void> {
  const { from, to, cause } = rollback;
  const plan = restoredPlan(await planOf(reconcile, to), await planOf(reconcile, from), steps);
  const restores = to.spec.restores ?? to.spec.number;
  await createRollout(reconcile, from, plan, { steps, restores, cause: clip(cause, 512) });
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
  const cause = `asked for by ${by}${reason ? `: ${reason}` : ''}`;
  await createRollback(reconcile, steps, { from: history.newest ?? from, to, cause });
  return undefined;
}

export async function rollBackOnFailure(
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
