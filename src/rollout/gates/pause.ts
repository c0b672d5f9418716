import { PAUSED } from '../../api/annotations.js';
import type { ApplicationSet } from '../../api/application-set.js';
import { clip } from '../../lib/json.js';
import type { Gate, GateInput, Wait } from './gate.js';

/** The pause is an annotation, so applying the set's manifest again does not lift it. */
export function pauseOf({ metadata }: ApplicationSet): Wait | undefined {
  const paused = metadata.annotations?.[PAUSED];
  if (paused === undefined || paused === 'false') return undefined;
  const why = paused === 'true' || paused === '' ? '' : ` (${clip(paused, 300)})`;
  return { reason: 'Paused', message: `the set is paused${why}`, action: `fleetstep resume ${metadata.name}` };
}

export const pauseGate: Gate<GateInput> = {
  guards: ['update', 'catchUp', 'delete'],
  check: ({ pipeline }) => ({ wait: pauseOf(pipeline.snapshot.set) }),
};
