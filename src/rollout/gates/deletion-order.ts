import { deletesInReverse, reverseOrder } from '../policy.js';
import type { ChangeInput, Gate } from './gate.js';

/** With `deletionOrder: Reverse`, a step's leavers wait until those of every later step have gone. */
export const deletionOrderGate: Gate<ChangeInput> = {
  guards: ['delete'],
  check({ pipeline: { snapshot, steps, apps }, step }) {
    if (!step || !deletesInReverse(snapshot.set.spec)) return undefined;
    const order = reverseOrder(steps.keys());
    const ahead = order.slice(0, order.indexOf(step.name)).find((name) => apps.count(name, 'leaver') > 0);
    if (ahead === undefined) return undefined;
    return { wait: { reason: 'AwaitingDeletion', message: `${apps.describe(ahead, 'leaver')} must go first` } };
  },
};
