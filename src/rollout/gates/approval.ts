import type { Rollout } from '../../api/rollout.js';
import { isApproved, isRollback } from '../history/history.js';
import { laneFlag } from '../pipeline.js';
import type { NamedStep } from '../step/strategy.js';
import { unlessNothingChanges } from './consent.js';
import type { Gate, Wait } from './gate.js';

/** An approval is for one step of one Rollout, and for no other. */
export function missingApproval({ name, approval }: NamedStep, rollout: Rollout): Wait | undefined {
  if (!approval || isRollback(rollout) || isApproved(rollout, name)) return undefined;
  const { set, number, lane } = rollout.spec;
  return {
    reason: 'AwaitingApproval',
    message: `rollout ${number} needs approval`,
    action: `fleetstep approve ${set}${lane ? ` ${laneFlag(lane)}` : ''} --step ${name} --rollout ${number}`,
  };
}

export const approvalGate: Gate = {
  guards: ['start', 'update', 'pass'],
  check: (input) => unlessNothingChanges(input, missingApproval(input.step, input.rollout)),
};
