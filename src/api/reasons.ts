/** The reasons for which a step will not move until a person or a new commit changes something. */
const STEP_STALLS = [
  'BudgetExceeded',
  'EarlierStepDegraded',
  'CheckFailed',
  'SoakFailed',
  'NothingProven',
  'InputUnproven',
  'RequiredStepEmpty',
  'StepDeserted',
  'DeletionStuck',
  'DependencyCycle',
  'Frozen',
  'OwnedByAnother',
  'WriteRefused',
] as const;

export const STALLS = new Set<string | undefined>(STEP_STALLS);

/** Every reason that a set's conditions, steps and applications can give. docs/reference/status.md explains each. */
export const REASONS = [
  // At rest
  'RolloutComplete',
  'CompletedWithExceptions',
  'ApplicationsWritten',
  'EmptyStep',
  // Waits that end by themselves
  'Progressing',
  'AwaitingEarlierStep',
  'AwaitingGate',
  'AwaitingSlot',
  'AwaitingOtherLanes',
  'AwaitingFormerLane',
  'AwaitingDependency',
  'AwaitingSources',
  'AwaitingEngine',
  'AwaitingHealth',
  'OperationInTheWay',
  'AwaitingDeletion',
  'BeingDeleted',
  'WindowClosed',
  'Soaking',
  'SoakBroken',
  'AwaitingChecks',
  'RollingBack',
  // Waits for a person
  'AwaitingApproval',
  'AwaitingManualSync',
  'AwaitingChild',
  'Paused',
  'Held',
  'ReconcileSkipped',
  'Skipped',
  'Unmatched',
  'DeletionsHeld',
  // Failures of an application
  'SyncFailed',
  'Degraded',
  'Unavailable',
  'Unhealthy',
  'EarlierStepFailed',
  'DependencyFailed',
  'DeadlineExceeded',
  'ClusterUnreachable',
  'EmptyRender',
  // Stalls
  ...STEP_STALLS,
  'AnotherController',
  'WrongEngine',
  'InvalidSpec',
  'GenerationFailed',
  'PlanUnreadable',
  'ApplicationsFailed',
  'Aborted',
  'RolledBack',
] as const;

export type Reason = (typeof REASONS)[number];
