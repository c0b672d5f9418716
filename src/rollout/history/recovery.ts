/** A restore from a backup keeps names, specs and annotations. It gives new UIDs, and may drop owners and status. */
import { COMPLETED_AT } from '../../api/annotations.js';
import { controllerOf } from '../../api/object.js';
import { laneOfRollout, type Rollout, type RolloutStatus } from '../../api/rollout.js';
import { timestamp } from '../../lib/time.js';
import { History } from './history.js';

export const completedAt = ({ metadata }: Rollout): string | undefined => metadata.annotations?.[COMPLETED_AT];

/**
 * The Rollouts that a set is to adopt, newest first. One that is numbered above a Rollout of its own came too late: the
 * set has released its sources since, and would be taken back in time.
 */
export function orphansAmong(named: Rollout[], uid: string | undefined): Rollout[] {
  const own = named.filter((rollout) => controllerOf(rollout)?.uid === uid);
  const first = Math.min(...own.map(({ spec }) => spec.number));
  return named
    .filter((rollout) => !controllerOf(rollout) && !rollout.metadata.deletionTimestamp && rollout.spec.number < first)
    .sort((a, b) => b.spec.number - a.spec.number);
}

/**
 * The status for a Rollout that has lost its own. Which steps had passed an unfinished one is not known, so a lane's
 * newest gets none and goes through its gates again, and the others end.
 */
export function recoveredStatus(rollout: Rollout, named: Rollout[], now: number): RolloutStatus | undefined {
  const { steps } = rollout.spec;
  const finishedAt = completedAt(rollout);
  if (finishedAt !== undefined) {
    const passes = steps.map((name) => ({ name, phase: 'Passed' as const, startedAt: finishedAt, finishedAt }));
    return { phase: 'Completed', finishedAt, steps: passes };
  }
  const history = new History(named.filter((one) => laneOfRollout(one) === laneOfRollout(rollout)));
  if (rollout.spec.number === history.newest?.spec.number) return undefined;
  const phase = history.isAborted(rollout) ? 'Aborted' : 'Superseded';
  return { phase, finishedAt: timestamp(now), steps: steps.map((name) => ({ name, phase })) };
}
