/** An earlier step must be healthy now: a pass of an hour ago says nothing about pods that have crashed since. */
import type { Rollout, StepRecord } from '../../api/rollout.js';
import { appMessage } from '../application/assessment.js';
import { degradedEarlierStep, isRollback, isSkipped, stepsGuarding } from '../history/history.js';
import { commandFor, type Pipeline } from '../pipeline.js';
import { budgetOf, onTargetsOf, overrunOf } from './budget.js';
import { unlessNothingChanges } from './consent.js';
import type { Gate } from './gate.js';
import { unprovenInput } from './inputs.js';

/**
 * What a step that has passed a Rollout now holds against it, for its record. Once the step has moved on to a newer
 * Rollout it can no longer show a recovery, so the record stays.
 */
export function regressionOf(
  pipeline: Pipeline,
  rollout: Rollout,
  record: StepRecord,
): { relapse?: string; ownFault?: boolean } {
  const { history, steps, plans, apps } = pipeline;
  const step = steps.get(record.name)?.step;
  const unchanged = { relapse: record.relapse };
  if (!step || record.phase !== 'Passed' || !history.isAlive(rollout) || !plans.has(rollout.spec.number))
    return unchanged;
  const overrun = overrunOf(pipeline, step, rollout);
  if (overrun) return { relapse: appMessage(overrun.example).message, ownFault: overrun.ownFault };
  const relapsed = apps.list(step.name, 'relapsed').filter(onTargetsOf(pipeline, rollout));
  const names = new Set(relapsed.map(({ name }) => name));
  const unproven = names.size > 0 ? unprovenInput({ pipeline, step, rollout }, (name) => names.has(name)) : undefined;
  if (unproven) return { relapse: unproven.message };
  // Whoever holds a failing application to look into it has not asked for its release to go on.
  const held = relapsed.some(({ name, reason }) => reason === 'Held' && !isSkipped(rollout, name));
  return held || history.taken(step.name) !== rollout ? unchanged : {};
}

/** Holds a step while an earlier one has a regression on record. A rollback that has synced may still pass. */
export const earlierStepGate: Gate = {
  guards: ['start', 'update', 'pass'],
  check(input) {
    const { action, pipeline, step, rollout } = input;
    const degraded = degradedEarlierStep(rollout, step.name);
    if (!degraded || (action === 'pass' && isRollback(rollout))) return undefined;
    const message = `step ${degraded.name} has degraded since it passed: ${degraded.relapse}`;
    const remedy = commandFor(pipeline, 'rollback');
    return unlessNothingChanges(input, { reason: 'EarlierStepDegraded', message, action: remedy });
  },
};

/** Nothing starts in the seconds that it takes to tell whether an earlier step is going over its budget. */
export const degradingGate: Gate = {
  guards: ['update'],
  check({ pipeline, step, rollout }) {
    const { apps, steps } = pipeline;
    if (isRollback(rollout) || apps.count(step.name, 'work') === 0) return undefined;
    for (const name of stepsGuarding(rollout, step.name)) {
      const earlier = steps.get(name)?.step;
      const degrading = apps.list(name, 'degrading').filter(onTargetsOf(pipeline, rollout));
      const [example] = degrading;
      if (!earlier || !example) continue;
      const failing = apps.list(name, 'failing').filter(onTargetsOf(pipeline, rollout));
      if (degrading.length + failing.length <= budgetOf(apps, earlier)) continue;
      return {
        wait: { reason: 'AwaitingHealth', message: `step ${name} may be degrading: ${appMessage(example).message}` },
      };
    }
    return undefined;
  },
};
