/** An earlier step must be healthy now: a pass of an hour ago says nothing about pods that have crashed since. */
import type { Rollout, StepRecord } from '../../api/rollout.js';
import type { AppIndex } from '../app-index.js';
import { appMessage } from '../application/assessment.js';
import { degradedEarlierStep, isRollback, isSkipped, stepsBefore } from '../history/history.js';
import type { Pipeline } from '../snapshot.js';
import { budgetGate, budgetOf, onTargetsOf } from './budget.js';
import type { Wait } from './gate.js';
import { inputGate } from './inputs.js';

interface Scene {
  pipeline: Pipeline;
  apps: AppIndex;
  rollout: Rollout;
}

/**
 * What a step that has passed a Rollout now holds against it, for its record. Once the step has moved on to a newer
 * Rollout it can no longer show a recovery, so the record stays.
 */
export function relapseOf(input: Scene, record: StepRecord): { relapse?: string; ownFault?: boolean } {
  const { pipeline, apps, rollout } = input;
  const { history, steps: activeSteps, plans } = pipeline;
  const step = activeSteps.get(record.name)?.step;
  const unchanged = { relapse: record.relapse };
  if (!step || record.phase !== 'Passed' || !history.isAlive(rollout) || !plans.has(rollout.spec.number))
    return unchanged;
  const overrun = budgetGate(pipeline, apps, step, rollout);
  if (overrun) return { relapse: appMessage(overrun.example).message, ownFault: overrun.ownFault };
  const relapsed = apps.list(step.name, 'relapsed').filter(onTargetsOf(pipeline, rollout));
  const names = new Set(relapsed.map(({ name }) => name));
  const unproven = names.size > 0 ? inputGate({ ...input, step }, (name) => names.has(name)) : undefined;
  if (unproven) return { relapse: unproven.message };
  // Whoever holds a failing application to look into it has not asked for its release to go on.
  const held = relapsed.some(({ name, reason }) => reason === 'Held' && !isSkipped(rollout, name));
  return held || history.taken(step.name) !== rollout ? unchanged : {};
}

export function brakeGate(step: string, rollout: Rollout): Wait | undefined {
  const relapsed = degradedEarlierStep(rollout, step);
  if (!relapsed) return undefined;
  const message = `step ${relapsed.name} has degraded since it passed: ${relapsed.relapse}`;
  return { reason: 'EarlierStepDegraded', message, action: `fleetstep rollback ${rollout.spec.set}` };
}

/** Nothing starts in the seconds that it takes to tell whether an earlier step is going over its budget. */
export function doubtGate({ pipeline, apps, rollout }: Scene, step: string): Wait | undefined {
  for (const name of isRollback(rollout) ? [] : stepsBefore(rollout, step)) {
    const earlier = pipeline.steps.get(name)?.step;
    const doubtful = apps.list(name, 'degrading').filter(onTargetsOf(pipeline, rollout));
    const [example] = doubtful;
    if (!earlier || !example) continue;
    const failing = apps.list(name, 'failing').filter(onTargetsOf(pipeline, rollout));
    if (doubtful.length + failing.length > budgetOf(apps, earlier))
      return { reason: 'AwaitingHealth', message: `step ${name} may be degrading: ${appMessage(example).message}` };
  }
  return undefined;
}
