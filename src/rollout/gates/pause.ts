import type { ApplicationSet } from '../../api/application-set.js';
import { expiryOf } from '../../api/hold.js';
import { describePause, pausesOn } from '../../api/pause.js';
import { clip } from '../../lib/json.js';
import { laneFlag } from '../pipeline.js';
import type { Gate, GateInput, Wait } from './gate.js';

/** The wait of a lane, or with no lane that of the whole set. It lasts until the last of its pauses has ended. */
export function pauseOf(set: ApplicationSet, lane: string | undefined, now: number): Wait | undefined {
  const pauses = pausesOn(set, now).filter((pause) => pause.lane === undefined || pause.lane === lane);
  if (pauses.length === 0) return undefined;
  const whole = pauses.some((pause) => pause.lane === undefined);
  const why = clip(pauses.map(describePause).filter(Boolean).join('; '), 300);
  const until = Math.max(...pauses.map((pause) => expiryOf(pause) ?? Infinity));
  return {
    reason: 'Paused',
    message: `the ${whole ? 'set' : 'lane'} is paused${why ? ` (${why})` : ''}`,
    until: until === Infinity ? undefined : until,
    action: `fleetstep resume ${set.metadata.name}${whole ? '' : ` ${laneFlag(lane ?? '')}`}`,
  };
}

export const pauseGate: Gate<GateInput> = {
  guards: ['update', 'catchUp', 'delete'],
  check: ({ pipeline, now }) => ({ wait: pauseOf(pipeline.snapshot.set, pipeline.lane, now) }),
};
