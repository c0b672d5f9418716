import { appMessage } from '../application/assessment.js';
import type { Gate } from './gate.js';

/** A step cannot vouch for an application that generation has missed. With no other work, only a possible change holds it. */
export const frozenGate: Gate = {
  guards: ['pass'],
  check({ pipeline: { apps }, step }) {
    const [frozen] = apps.list(step.name, apps.count(step.name, 'work') > 0 ? 'frozen' : 'frozenWork', 1);
    return frozen && { wait: { reason: 'Frozen', ...appMessage(frozen) } };
  },
};
