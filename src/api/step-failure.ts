import type { StepSummary } from './application-set-status.js';

/** Whether `retry` concerns a step. */
export const hasFailures = ({
  phase,
  failed,
  unreachable,
}: Pick<StepSummary, 'phase' | 'failed' | 'unreachable'>): boolean => phase === 'Failed' || failed + unreachable > 0;

/** A retry starts its checks and its soak afresh, whatever its applications say. */
export const hasFailedGate = ({ reason }: Pick<StepSummary, 'reason'>): boolean =>
  reason === 'CheckFailed' || reason === 'SoakFailed';
