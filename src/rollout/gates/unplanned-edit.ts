import { isRollback } from '../history/history.js';
import type { Gate, GateInput } from './gate.js';

export const UNPLANNED_EDIT = 'the set has been edited, and its sources have not been read since';

/** An edit may be meant to stop what the stored plan would do next. A rollback needs no sources. */
export const unplannedEditGate: Gate<GateInput> = {
  guards: ['start', 'update', 'catchUp'],
  check({ pipeline: { desired }, rollout }) {
    if (desired.unread !== 'edited' || (rollout && isRollback(rollout))) return undefined;
    return { wait: { reason: 'AwaitingSources', message: UNPLANNED_EDIT } };
  },
};
