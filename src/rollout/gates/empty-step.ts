import { DEFAULT_LANE } from '../../api/rollout.js';
import { someOf } from '../../lib/lists.js';
import { isRollback } from '../history/history.js';
import { membersOf } from '../history/plan.js';
import type { Pipeline } from '../pipeline.js';
import { lanesOf } from '../step/strategy.js';
import type { Gate, Wait } from './gate.js';

/** A step whose applications are still generated, and now match no step, has most likely lost them to a typo. */
export function desertionOf({ plans, history, apps }: Pipeline, step: string): Wait | undefined {
  const { newest } = history;
  const plan = newest && !isRollback(newest) ? plans.get(newest.spec.number) : undefined;
  if (!plan || apps.count(step, 'member') > 0) return undefined;
  const strays = membersOf(plan, undefined).flatMap(({ metadata, former }) =>
    former?.step === step ? metadata.name : [],
  );
  if (strays.length === 0) return undefined;
  const message = `its applications have left it for no step: ${someOf(strays, 10)}. Mend their labels or the selector, or remove the step`;
  return { reason: 'StepDeserted', message };
}

/** An empty step passes visibly, unless it is deserted or required, or generation has been incomplete. */
export const emptyStepGate: Gate = {
  guards: ['start', 'pass'],
  check({ pipeline, step, rollout }) {
    if (pipeline.apps.count(step.name, 'member') > 0 || isRollback(rollout)) return undefined;
    const deserted = desertionOf(pipeline, step.name);
    if (deserted) return { wait: deserted };
    // A service that is removed leaves its whole lane empty.
    const removed =
      pipeline.apps.total('member') === 0 && (pipeline.lane !== DEFAULT_LANE || lanesOf(pipeline.snapshot.set.spec));
    if (step.required && !removed)
      return { wait: { reason: 'RequiredStepEmpty', message: 'it is required, and matches no application' } };
    const unsure = pipeline.plans.get(rollout.spec.number)?.complete === false && pipeline.desired.problems.length > 0;
    return unsure
      ? { wait: { reason: 'Frozen', message: 'it matches no application of an incomplete generation' } }
      : undefined;
  },
};
