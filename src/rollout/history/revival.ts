/** An aborted Rollout stays so. A promotion of it is answered by a new Rollout with the same targets. */
import { CONTROLLER_SIGNATURE, type Rollout, type RolloutSpec } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import type { History } from './history.js';

/** The aborted Rollout that the sources still ask for. */
export function revivable(history: History): Rollout | undefined {
  const { newestGenerated } = history;
  return newestGenerated && history.isAborted(newestGenerated) ? newestGenerated : undefined;
}

/** The promotions that the next Rollout starts with. Any newer Rollout voids them, so each is answered once at most. */
export function revivingPromotions(history: History): RolloutSpec['promotions'] {
  const { number, promotions = [] } = revivable(history)?.spec ?? {};
  const open = promotions.filter(({ after }) => after === history.newest?.spec.number);
  if (open.length === 0) return undefined;
  return open.map(({ step, by, at, reason }) => ({
    step,
    by: CONTROLLER_SIGNATURE,
    at,
    reason: clip(`as ${by} asked on rollout ${number}: ${reason}`, 512),
  }));
}
