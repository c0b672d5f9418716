import type { Rollout } from '../../api/rollout.js';
import type { History } from './history.js';

const SPARE_ROLLOUTS = 10;

/** The Rollouts to delete: all but those that a step holds, may take or last passed, and ten more. */
export function expiredRollouts(history: History): Rollout[] {
  if (history.rollouts.length <= SPARE_ROLLOUTS) return [];
  const needed = new Set([
    history.newest,
    history.newestGenerated,
    history.rollouts.findLast(({ spec }) => spec.restores !== undefined),
    history.rollbackRequest,
    ...history.completed.slice(-2),
    ...history.releases(),
    ...(history.newest?.spec.steps ?? []).map((step) => history.taken(step)),
  ]);
  return history.rollouts
    .filter((rollout) => !needed.has(rollout) && !history.isAlive(rollout))
    .slice(0, -SPARE_ROLLOUTS);
}
