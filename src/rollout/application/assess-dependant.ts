/** An application that needs a write, and has a dependency that is not ready for it. It takes no slot. */
import { dependenciesOf } from '../../api/dependencies.js';
import { instant } from '../../lib/time.js';
import { gravestOf, obstacleOf, type Obstacle } from '../dependencies/obstacle.js';
import { isPromoted, isRollback, stepsBefore } from '../history/history.js';
import type { PipelineView } from '../pipeline.js';
import { deadlineOf } from '../step/strategy.js';
import { flagsOf, type AppAssessment, type TicketRequest } from './assessment.js';
import type { StepMember } from './eligibility.js';
import { send, type MachineState } from './machine.js';
import { lastRetry } from './reconcile-ticket.js';

export type DependantProgress = MachineState &
  Pick<AppAssessment, 'reason' | 'message' | 'since' | 'flags' | 'unseen' | 'wakeAt'>;

interface Patience {
  name: string;
  waiting: MachineState;
  deadline: number;
  /** A new Rollout or a retry starts the deadline again. */
  attempt: string;
}

/** The failure is on no ticket, so it ends by itself once the dependency is ready or on its way. */
export function progressBehind(
  { observed }: PipelineView,
  obstacles: Obstacle[],
  { name, waiting, deadline, attempt }: Patience,
  now: number,
): DependantProgress | undefined {
  const obstacle = gravestOf(obstacles);
  const since = observed.stuckSince(name, obstacle?.outlook === 'stuck' ? attempt : undefined);
  if (!obstacle) return undefined;
  const { outlook, message } = obstacle;
  const flags = flagsOf({ awaitingOutcome: true, awaitingDependency: true, behindDependency: outlook !== 'coming' });
  if (outlook !== 'stuck') return { ...waiting, reason: 'AwaitingDependency', message, flags };
  const stuck = { message, since: instant(since), unseen: obstacles.find(({ unseen }) => unseen)?.dependency };
  if (now < since + deadline)
    return { ...waiting, ...stuck, reason: 'AwaitingDependency', flags, wakeAt: since + deadline };
  const failed = send(waiting, { type: 'dependency failed' });
  return { ...failed, ...stuck, reason: 'DependencyFailed', flags: ['failing', 'awaitingDependency'] };
}

/** A rollback waits for no dependency, and a ticket that only pins starts nothing. */
export function awaitingDependency(
  pipeline: PipelineView,
  { entry, activeStep }: StepMember,
  { waiting, request: { assigned, kind } }: { waiting: MachineState; request: TicketRequest },
  now: number,
): DependantProgress | undefined {
  const { name } = entry.metadata;
  const generated = pipeline.desired.applications.get(name);
  const names = dependenciesOf(generated?.metadata ?? entry.metadata);
  const rollout = pipeline.history.numbered(assigned.rollout);
  // What a rollback has restored is owed no dependency, but a new cluster still comes up in order.
  const restored = rollout && isRollback(rollout) && !entry.newcomer;
  if (names.length === 0 || kind === 'manual' || restored) return undefined;
  const dependant = {
    pipeline,
    step: assigned.step,
    bypassed: rollout && isPromoted(rollout, assigned.step) ? stepsBefore(rollout, assigned.step) : undefined,
    prerequisites: assigned.prerequisites,
    pins: rollout?.spec.pins,
    outdated: generated?.target?.digest !== assigned.target.digest,
  };
  const obstacles = names.flatMap((one) => obstacleOf(pipeline.observed.dependencyNamed(one, name), dependant) ?? []);
  const attempt = `${assigned.rollout} ${lastRetry(pipeline, assigned.step)}`;
  return progressBehind(pipeline, obstacles, { name, waiting, deadline: deadlineOf(activeStep?.step), attempt }, now);
}
