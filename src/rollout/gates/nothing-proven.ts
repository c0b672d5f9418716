import { remedyFor } from '../application/remedy.js';
import { isRollback } from '../history/history.js';
import type { Gate } from './gate.js';

/** However large its budget, a step passes a change only if at least one application has passed on it. */
export const nothingProvenGate: Gate = {
  guards: ['pass'],
  check({ pipeline, step, rollout }) {
    const { apps } = pipeline;
    if (isRollback(rollout) || apps.count(step.name, 'work') === 0) return undefined;
    if (apps.list(step.name, 'proven').some(({ flags }) => flags.includes('work'))) return undefined;
    const message = 'none of its changed applications is Healthy: all are held, skipped or failed';
    return { wait: { reason: 'NothingProven', message, action: remedyFor(pipeline, apps.list(step.name, 'work')) } };
  },
};
