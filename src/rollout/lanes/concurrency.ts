/** `maxConcurrent`: which lanes may start applications in a step. */
import { compareText } from '../../lib/json.js';
import type { AppIndex } from '../app-index.js';
import type { Wait } from '../gates/gate.js';
import type { Pipeline } from '../pipeline.js';

/** One lane in one step. */
export interface Contender {
  lane: string;
  inFlight: boolean;
  /** Present if it has something to start. Lower goes first. */
  rank?: number;
}

/** Whether a lane has an operation running in a step. One whose child set waits at a gate does not count. */
export const isInFlight = (apps: AppIndex, step: string): boolean =>
  apps.count(step, 'inFlight') > apps.count(step, 'atChildGate');

/** A lane's place in the queue for a step: first those between two batches, then the oldest Rollout. */
export function rankOf({ steps, apps }: Pipeline, step: string): number {
  const underWay = apps.count(step, 'proven') > 0;
  return underWay ? 0 : (steps.get(step)?.next?.spec.number ?? 0) + 1;
}

/** The lanes that have something to start, and no place to do it in. */
export function lanesLeftOut(contenders: Contender[], maxConcurrent: number): Set<string> {
  const room = maxConcurrent - contenders.filter(({ inFlight }) => inFlight).length;
  // A lowered limit or a change of lanes can leave too many in flight. None goes on until they are few enough.
  if (room < 0) return new Set(contenders.flatMap(({ lane, rank }) => (rank === undefined ? [] : lane)));
  const queue = contenders
    .filter(({ inFlight, rank }) => !inFlight && rank !== undefined)
    .sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0) || compareText(a.lane, b.lane));
  return new Set(queue.slice(room).map(({ lane }) => lane));
}

export function awaitingOtherLanes(maxConcurrent: number): Wait {
  return {
    reason: 'AwaitingOtherLanes',
    message: `other lanes have the step's places (maxConcurrent: ${maxConcurrent})`,
  };
}
