import { releasedTargetOf } from '../application/targets.js';
import { isRollback } from '../history/history.js';
import { membersOf } from '../history/plan.js';
import type { Gate } from './gate.js';

/** A step's only change may have left the set before any gate saw it. A pass would release it, should it come back. */
export const departedWorkGate: Gate = {
  guards: ['pass'],
  check({ pipeline, step, rollout }) {
    const plan = pipeline.plans.get(rollout.spec.number);
    if (!plan || isRollback(rollout) || pipeline.apps.count(step.name, 'work') > 0) return undefined;
    const departed = membersOf(plan, step.name).find((entry) => {
      const app = pipeline.apps.get(entry.metadata.name);
      if (app?.step === step.name && app.flags.includes('member')) return false;
      return entry.target?.digest !== releasedTargetOf(pipeline, entry, app?.ticket)?.target.digest;
    });
    if (!departed) return undefined;
    const message = `${departed.metadata.name} has left the step, which waits for a rollout without it`;
    return { wait: { reason: 'Progressing', message } };
  },
};
