import type { Rollout } from '../../api/rollout.js';
import { isApproved, isRollback } from '../history/history.js';
import type { NamedStep } from '../step/strategy.js';
import type { Wait } from './gate.js';

/** An approval is for one step of one Rollout, and for no other. */
export function approvalGate({ name, approval }: NamedStep, rollout: Rollout): Wait | undefined {
  if (!approval || isRollback(rollout) || isApproved(rollout, name)) return undefined;
  const { set, number } = rollout.spec;
  return {
    reason: 'AwaitingApproval',
    message: `rollout ${number} needs approval`,
    action: `fleetstep approve ${set} --step ${name} --rollout ${number}`,
  };
}
