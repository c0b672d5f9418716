import { isRollback } from '../history/history.js';
import type { Gate } from './gate.js';

export const cycleMessage = (path: string): string =>
  `dependencies form a cycle, in which each waits for the next: ${path}`;

/** A lane with a cycle could never finish, so it starts nothing. A rollback waits for no dependency. */
export const cycleGate: Gate = {
  guards: ['update'],
  check({ pipeline: { cycle }, rollout }) {
    if (cycle === undefined || isRollback(rollout)) return undefined;
    return { wait: { reason: 'DependencyCycle', message: cycleMessage(cycle) } };
  },
};
