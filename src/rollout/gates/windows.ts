import { windowState } from '../../api/windows.js';
import { timestamp } from '../../lib/time.js';
import { isRollback } from '../history/history.js';
import { commandFor } from '../pipeline.js';
import type { Gate, GateInput } from './gate.js';

/** A catch-up has no Rollout, so no command can hurry it. A Rollout that was let past the windows takes its deletes along. */
export const windowGate: Gate<GateInput> = {
  guards: ['update', 'catchUp', 'delete'],
  check({ pipeline, step, rollout, now }) {
    if (!step?.windows?.length) return undefined;
    const expedited = rollout?.spec.expedites?.some((one) => one.step === step.name && one.ignoreWindows);
    if (expedited || (rollout && isRollback(rollout))) return undefined;
    const { open, until, problem } = windowState(step.windows, now);
    if (open) return undefined;
    const message =
      problem ?? (until === undefined ? 'its windows never open' : `its window opens at ${timestamp(until)}`);
    const action = rollout && `${commandFor(pipeline, 'expedite')} --step ${step.name} --ignore-windows`;
    return { wait: { reason: 'WindowClosed', message, until, action } };
  },
};
