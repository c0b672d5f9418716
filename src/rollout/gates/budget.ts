import type { Rollout } from '../../api/rollout.js';
import { amountOf } from '../../api/step.js';
import type { Board } from '../app-index.js';
import type { Standing } from '../application/assessment.js';
import { isRollback } from '../history/history.js';
import type { Situation } from '../snapshot.js';
import type { NamedStep } from '../step/strategy.js';

export interface Overrun {
  /** The first failure by name. */
  example: Standing;
  /** Some of the failures are on targets that this Rollout itself brought. */
  brought: boolean;
  /** And one of those is more than unavailability, which a drained node or a dead cluster causes too. */
  ownFault: boolean;
}

export function budgetOf(board: Board, step: NamedStep): number {
  return amountOf(step.maxFailures ?? 0, board.count(step.name, 'member'));
}

/** Whether an application's ticket is for the target that a Rollout has for it. */
export function onTargetsOf({ plans }: Situation, rollout: Rollout): (standing: Standing) => boolean {
  const planned = plans.get(rollout.spec.number)?.applications;
  return ({ name, ticket }) => ticket?.digest === planned?.get(name)?.target?.digest;
}

/** It failed by no ticket, so it would on any target. */
const cannotStart = ({ reason, ticket }: Standing): boolean => reason === 'DeletionStuck' || !ticket;

const isMerelyUnavailable = ({ marks, reason }: Standing): boolean =>
  marks.includes('relapsed') && reason !== 'Degraded';

/** Whether more of a step's applications have failed on a Rollout's targets than `maxFailures` allows. */
export function budgetGate(situation: Situation, board: Board, step: NamedStep, rollout: Rollout): Overrun | undefined {
  const budget = budgetOf(board, step);
  if (board.count(step.name, 'failing') <= budget) return undefined;
  const isOnTarget = onTargetsOf(situation, rollout);
  const wasBrought = (standing: Standing): boolean =>
    !cannotStart(standing) && (standing.ticket?.rollout === rollout.spec.number || standing.marks.includes('proven'));
  const isOwnFault = (standing: Standing): boolean => wasBrought(standing) && !isMerelyUnavailable(standing);
  const failures = board
    .list(step.name, 'failing')
    .filter((standing) => cannotStart(standing) || isOnTarget(standing))
    // A rollback is not held up by trouble that it had no part in.
    .filter((standing) => !isRollback(rollout) || isOwnFault(standing));
  const [example] = failures;
  if (!example || failures.length <= budget) return undefined;
  return { example, brought: failures.some(wasBrought), ownFault: failures.some(isOwnFault) };
}
