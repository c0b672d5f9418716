import type { Rollout } from '../../api/rollout.js';
import { amountOf } from '../../api/step.js';
import type { AppIndex } from '../app-index.js';
import { appMessage, type AppAssessment } from '../application/assessment.js';
import { remedyFor } from '../application/remedy.js';
import { isRollback } from '../history/history.js';
import type { Pipeline } from '../pipeline.js';
import type { NamedStep } from '../step/strategy.js';
import { failStep, type Gate, type Wait } from './gate.js';
import { soakProgress } from './soak.js';

export interface Overrun {
  /** The first failure by name. */
  example: AppAssessment;
  failures: AppAssessment[];
  /** Some of the failures are on targets that this Rollout itself brought. */
  brought: boolean;
  /** And one of those is more than unavailability, which a drained node or a dead cluster causes too. */
  ownFault: boolean;
}

export function budgetOf(apps: AppIndex, step: NamedStep): number {
  return amountOf(step.maxFailures ?? 0, apps.count(step.name, 'member'));
}

/** Whether an application's ticket is for the target that a Rollout has for it. */
export function onTargetsOf({ plans }: Pipeline, rollout: Rollout): (app: AppAssessment) => boolean {
  const planned = plans.get(rollout.spec.number)?.applications;
  return ({ name, ticket }) => ticket?.digest === planned?.get(name)?.target?.digest;
}

/** It has failed before it got a ticket, so it would fail on any target. */
const cannotStart = ({ reason, ticket }: AppAssessment): boolean =>
  reason === 'DeletionStuck' || reason === 'DependencyFailed' || !ticket;

const isMerelyUnavailable = ({ flags, reason }: AppAssessment): boolean =>
  flags.includes('relapsed') && reason !== 'Degraded';

/** Whether more of a step's applications have failed on a Rollout's targets than `maxFailures` allows. */
export function overrunOf(pipeline: Pipeline, step: NamedStep, rollout: Rollout): Overrun | undefined {
  const { apps } = pipeline;
  const budget = budgetOf(apps, step);
  if (apps.count(step.name, 'failing') <= budget) return undefined;
  const isOnTarget = onTargetsOf(pipeline, rollout);
  const wasBrought = (app: AppAssessment): boolean =>
    !cannotStart(app) && (app.ticket?.rollout === rollout.spec.number || app.flags.includes('proven'));
  const isOwnFault = (app: AppAssessment): boolean => wasBrought(app) && !isMerelyUnavailable(app);
  const failures = apps
    .list(step.name, 'failing')
    .filter((app) => cannotStart(app) || isOnTarget(app))
    // A rollback is not held up by trouble that it had no part in.
    .filter((app) => !isRollback(rollout) || isOwnFault(app));
  const [example] = failures;
  if (!example || failures.length <= budget) return undefined;
  return { example, failures, brought: failures.some(wasBrought), ownFault: failures.some(isOwnFault) };
}

export const budgetGate: Gate = {
  guards: ['continue'],
  check(input) {
    const { pipeline, step, rollout, record, now } = input;
    const overrun = overrunOf(pipeline, step, rollout);
    if (!overrun) return undefined;
    const wait: Wait = {
      reason: 'BudgetExceeded',
      ...appMessage(overrun.example),
      action: remedyFor(pipeline, overrun.failures),
    };
    if (overrun.ownFault || !overrun.brought || !record.soak)
      return { ...failStep(input, wait), atFault: overrun.ownFault };
    // Unavailability is not the Rollout's fault, until it has broken a soak for as long as the soak allows.
    const soak = soakProgress(input, record.soak, undefined, now);
    if (soak.state === 'failed') return failStep(input, { ...wait, reason: 'SoakFailed' }, soak.record);
    return { ...failStep(input, wait, soak.record), atFault: false, wakeAt: soak.until };
  },
};
