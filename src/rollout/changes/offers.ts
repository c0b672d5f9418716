import type { Rollout } from '../../api/rollout.js';
import { recordOf, type History } from '../history/history.js';
import { revivable } from '../history/revival.js';

/** One step with one Rollout that it may take, or has taken. */
export interface Offer {
  history: History;
  rollout: Rollout;
  step: string;
}

/** Of the Rollouts that wait for a step, so many have their changes worked out. */
export const MAX_DESCRIBED = 10;

/** An aborted Rollout that a promotion could revive is ahead of every step again. */
export function isTaken({ history, rollout, step }: Offer): boolean {
  return recordOf(rollout, step).startedAt !== undefined && rollout !== revivable(history);
}

/** The Rollouts that a step could still be given, in its turn or by a promotion. Newest first. */
export function receivable(history: History, step: string): Rollout[] {
  const taken = history.taken(step)?.spec.number ?? 0;
  const isAhead = (rollout: Rollout): boolean =>
    rollout === revivable(history) || (rollout.spec.number > taken && history.isAlive(rollout));
  return history.rollouts.filter((rollout) => rollout.spec.steps.includes(step) && isAhead(rollout)).reverse();
}

/** The Rollout that a person who names none means: the step's next, or else the newest that is on its way. */
export function defaultOffer(history: History, step: string): Rollout | undefined {
  const [ahead, next] = [receivable(history, step), history.next(step)];
  return ahead.find((rollout) => rollout === next) ?? history.offered(step).at(-1) ?? ahead[0] ?? next;
}

/** The Rollouts that the step had last taken and last passed, before the one on offer. */
export function predecessorsOf(offer: Offer): { taken?: Rollout; released?: Rollout } {
  const { history, rollout, step } = offer;
  const earlier = isTaken(offer)
    ? history.rollouts.filter(({ spec }) => spec.number < rollout.spec.number)
    : history.rollouts;
  return {
    taken: earlier.findLast((one) => recordOf(one, step).startedAt !== undefined),
    released: earlier.findLast((one) => history.hasPassed(one, step)),
  };
}
