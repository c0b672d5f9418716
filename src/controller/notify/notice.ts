import type { ApplicationSet } from '../../api/application-set.js';
import type { RecordEntry } from '../../api/record.js';
import type { Rollout } from '../../api/rollout.js';
import type { ChangeSummary } from '../../rollout/changes/summary.js';

/** The reasons of a set's Events, and the names under which receivers hear of them. docs/reference/status.md lists them. */
export const MILESTONES = [
  'RolloutStarted',
  'RollbackStarted',
  'RolloutPromoted',
  'StepPassed',
  'StepFailed',
  'ApprovalNeeded',
  'RolloutCompleted',
  'RolloutAborted',
  'RolloutSuperseded',
  'ApplicationsDeleted',
  'Stalled',
  'Paused',
  'Resumed',
  'Held',
  'HoldLifted',
  'SyncRequested',
  'DeletionConfirmed',
] as const;
export type Milestone = (typeof MILESTONES)[number];

const WARNINGS: Milestone[] = ['RollbackStarted', 'RolloutPromoted', 'StepFailed', 'RolloutAborted', 'Stalled'];

export const isWarning = (milestone: Milestone): boolean => WARNINGS.includes(milestone);

/** One milestone of one set. */
export interface Notice {
  set: ApplicationSet;
  milestone: Milestone;
  message: string;
  lane?: string;
  rollout?: Rollout;
  /** The same Rollout before the write that is announced. */
  before?: Rollout;
  step?: string;
  /** The applications that were deleted. */
  applications?: string[];
  /** What the step that needs approval would receive. */
  changes?: ChangeSummary;
  /** The command that a person has given. */
  command?: RecordEntry;
  /** Why the set is stalled. */
  reason?: string;
}
