import type { GateResult, StepInput, Wait } from './gate.js';

/** Closes a gate only if the step's pass would release something, be it a change or a deletion. It names the deletions. */
export function unlessNothingChanges(
  { pipeline: { apps }, step }: StepInput,
  wait: Wait | undefined,
): GateResult | undefined {
  if (!wait) return undefined;
  if (apps.count(step.name, 'departing') > 0)
    return { wait: { ...wait, message: `${wait.message}; it deletes ${apps.describe(step.name, 'departing')}` } };
  return apps.count(step.name, 'work') > 0 ? { wait } : undefined;
}
