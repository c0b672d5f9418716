import { laneOfRollout, type Rollout } from '../../api/rollout.js';
import { History } from './history.js';

/** The Rollout whose plan a completed one put in place: itself, unless it is a rollback. */
const origin = ({ spec }: Rollout): number => spec.restores ?? spec.number;

/**
 * What a rollback from a Rollout returns to: the last plan that passed every step, or if that is the Rollout's own,
 * the one before it. A plan that was itself rolled back is never chosen, except by number.
 */
export function rollbackTarget(history: History, from: Rollout, to?: number): Rollout | { problem: string } {
  const { completed } = history;
  if (to !== undefined) {
    const asked = history.numbered(to);
    if (!asked) return { problem: `Rollout ${to} does not exist, or is no longer kept` };
    return completed.includes(asked) ? asked : { problem: `Rollout ${to} did not pass every step` };
  }
  const before = completed.includes(from) ? origin(from) : from.spec.number;
  const undone = ({ spec }: Rollout): boolean =>
    history.rollouts.some((later) => later.spec.number > spec.number && origin(later) < spec.number);
  const target = completed.findLast((rollout) => rollout.spec.number < before && !undone(rollout));
  return (
    target ??
    completed.find(({ spec }) => spec.number === from.spec.restores && !completed.includes(from)) ?? {
      problem: `no Rollout before ${before} has passed every step`,
    }
  );
}

/** The Rollouts that a lane can return to. One that was made of another lane has what that had completed by then. */
export function withAncestors(history: History, ofSet: readonly Rollout[]): History {
  const first = history.rollouts.findLast(({ spec }) => spec.follows !== undefined);
  if (!first) return history;
  const followed = ofSet.find(({ spec }) => spec.number === first.spec.follows);
  const ancestors = ofSet.filter(
    (one) => followed && laneOfRollout(one) === laneOfRollout(followed) && one.spec.number <= followed.spec.number,
  );
  const own = history.rollouts.filter(({ spec }) => spec.number >= first.spec.number);
  return new History([...new History(ancestors).completed, ...own]);
}

/** Whether a return to `to` would take a hotfix away from a step, other than one that has failed on that very hotfix. */
export function undoesPromotion(history: History, to: Rollout, fault: { rollout: Rollout; step: string }): boolean {
  return history.rollouts.some((rollout) => {
    const { number, promotions = [] } = rollout.spec;
    if (number <= to.spec.number || history.isAborted(rollout)) return false;
    return promotions.some(({ step }) => number !== fault.rollout.spec.number || step !== fault.step);
  });
}
