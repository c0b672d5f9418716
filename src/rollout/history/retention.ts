import { laneOfRollout, type Rollout } from '../../api/rollout.js';
import { historiesOf, History } from './history.js';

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
    // A lane that was made of others cannot tell its own past from that of an earlier lane of its name without this.
    history.rollouts.findLast(({ spec }) => spec.follows !== undefined),
    ...(history.newest?.spec.steps ?? []).map((step) => history.taken(step)),
  ]);
  return history.rollouts
    .filter((rollout) => !needed.has(rollout) && !history.isAlive(rollout))
    .slice(0, -SPARE_ROLLOUTS);
}

/** Of the lanes that have no applications any more, a set keeps ten Rollouts, and those that a rollback may return to. */
export function expiredOfEmptyLanes(ofSet: readonly Rollout[], empty: ReadonlySet<string>): Rollout[] {
  const isOfEmptyLane = (rollout: Rollout): boolean => empty.has(laneOfRollout(rollout));
  const followed = new Set(ofSet.flatMap((rollout) => (isOfEmptyLane(rollout) ? [] : (rollout.spec.follows ?? []))));
  const unused = ofSet.filter((rollout) => isOfEmptyLane(rollout) && !followed.has(rollout.spec.number));
  const old = new History(unused).rollouts.slice(0, -SPARE_ROLLOUTS);
  // Without its last Rollout, a lane would seem to have the applications of the one before.
  const kept = new Set(ofSet.filter((one) => followed.has(one.spec.number)).map(laneOfRollout));
  const newest = new Set(
    [...historiesOf(ofSet.filter((one) => kept.has(laneOfRollout(one)))).values()].map((one) => one.newestGenerated),
  );
  return old.filter((rollout) => !newest.has(rollout));
}
