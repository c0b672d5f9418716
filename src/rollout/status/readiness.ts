import type { HeldDeletions, StepSummary } from '../../api/application-set-status.js';
import { STALLS, type Reason } from '../../api/reasons.js';
import type { Rollout } from '../../api/rollout.js';
import type { AppIndex } from '../app-index.js';
import { appMessage } from '../application/assessment.js';
import { isAutoscalerAtFault } from '../application/problem.js';
import { problemsIn } from '../desired.js';
import { cycleMessage } from '../gates/dependency-cycle.js';
import { isPromoted, isRollback } from '../history/history.js';
import { commandFor, type Pipeline } from '../pipeline.js';
import { leaversWait } from '../step/deletions.js';
import { describeStep } from './summary.js';

/** The one thing to say about a lane. That of the most troubled lane becomes the conditions Ready, Reconciling and Stalled. */
export interface Readiness {
  state: 'Ready' | 'Reconciling' | 'Stalled';
  reason: Reason;
  message: string;
}

export interface ReadinessInput {
  pipeline: Pipeline;
  steps: StepSummary[];
  /** Deletions that wait for a person, with the guard's objection. */
  held?: HeldDeletions & { objection: string };
  now: number;
}

const AT_REST = new Set<string | undefined>([
  undefined,
  'AwaitingEarlierStep',
  'CompletedWithExceptions',
  'EmptyStep',
] satisfies (Reason | undefined)[]);

export const isBusy = ({ reason }: StepSummary): boolean => !AT_REST.has(reason) && !STALLS.has(reason);

const stalled = (reason: Reason, message: string): Readiness => ({ state: 'Stalled', reason, message });

export function describeProblems(problems: { message: string }[]): string {
  const more = problems.length > 3 ? ` (and ${problems.length - 3} more)` : '';
  return `${problems
    .slice(0, 3)
    .map(({ message }) => message)
    .join('; ')}${more}`;
}

function fromStep(state: Readiness['state'], step: StepSummary): Readiness {
  const advice = step.action ? `. ${step.until ? 'To hurry it' : 'Next'}: ${step.action}` : '';
  const message = `rollout ${step.rollout}: ${describeStep(step)}${advice}`;
  return { state, reason: step.reason as Reason, message };
}

/** What stops a set whether or not it has steps. */
function obstructedReadiness({ pipeline: { desired, apps, cycle } }: ReadinessInput): Readiness | undefined {
  const problems = problemsIn(desired);
  if (problems.length > 0) return stalled('GenerationFailed', describeProblems(problems));
  if (cycle !== undefined) return stalled('DependencyCycle', cycleMessage(cycle));
  const [obstructed] = apps.all('obstructed', 1);
  return obstructed && stalled(obstructed.reason as Reason, obstructed.message);
}

function deletionReadiness({ pipeline, held, now }: ReadinessInput): Readiness | undefined {
  const { apps } = pipeline;
  if (held) {
    const names = `${held.applications.slice(0, 5).join(', ')}${held.count > 5 ? ', …' : ''}`;
    const next = commandFor(pipeline, 'confirm-deletion');
    return stalled(
      'DeletionsHeld',
      `the deletion of ${held.count} applications (${names}) is held: ${held.objection}. Next: ${next}`,
    );
  }
  // A step speaks for its own leavers, and for its members whose deletions are stuck.
  const [member] = pipeline.steps.size === 0 ? apps.all('failing', 1) : [];
  if (member?.reason === 'DeletionStuck') return stalled('DeletionStuck', member.message);
  const wait = leaversWait(pipeline, '', now);
  if (wait)
    return { state: STALLS.has(wait.reason) ? 'Stalled' : 'Reconciling', reason: wait.reason, message: wait.message };
  const waiting = apps.all('unwanted').find(({ flags }) => !flags.includes('heldLeaver'));
  return waiting && { state: 'Reconciling', reason: 'AwaitingDeletion', message: appMessage(waiting).message };
}

/** A rollout that ended with held or failed applications says so. */
function completedReadiness({ pipeline: { apps }, steps }: ReadinessInput, { spec }: Rollout): Readiness {
  const total = (count: 'failed' | 'unreachable' | 'skipped'): number =>
    steps.reduce((sum, step) => sum + step[count], 0);
  const exceptions = Object.entries({
    failed: total('failed'),
    unreachable: total('unreachable'),
    'held or skipped': total('skipped') + apps.total('heldLeaver'),
  })
    .filter(([, count]) => count > 0)
    .map(([what, count]) => `${count} ${what}`);
  const unmatched = apps.count('', 'member');
  const remarks = [
    ...steps
      .filter(({ reason }) => reason === 'CompletedWithExceptions' || reason === 'EmptyStep')
      .slice(0, 3)
      .map(describeStep),
    ...(unmatched > 0 ? [`${unmatched} in no step, left to be synced by hand`] : []),
  ];
  const headline = `rollout ${spec.number} passed every step${exceptions.length > 0 ? `, with ${exceptions.join(', ')}` : ''}`;
  const reason = exceptions.length > 0 ? 'CompletedWithExceptions' : 'RolloutComplete';
  return { state: 'Ready', reason, message: [headline, ...remarks].join('; ') };
}

function rollingReadiness(input: ReadinessInput, newest: Rollout): Readiness {
  const { pipeline, steps } = input;
  const { history } = pipeline;
  const { number, restores, cause, abort } = newest.spec;
  const until = 'until the sources change';
  if (history.isAborted(newest))
    return stalled('Aborted', `rollout ${number} was aborted by ${abort?.by}; nothing more is rolled out ${until}`);
  const ordered = isRollback(newest) ? steps.toReversed() : steps;
  const busy = ordered.find(isBusy);
  // A step that is stuck on an older Rollout is no stall while a newer one is on its way to it.
  const stuck = ordered.find(({ reason, rollout }) => STALLS.has(reason) && (rollout === number || !busy));
  // A hotfix that is on its way says more than the trouble that it was promoted past.
  const promoted = ordered.find(
    (step) => isBusy(step) && isPromoted(history.numbered(step.rollout ?? 0) ?? newest, step.name),
  );
  if (promoted) return fromStep('Reconciling', promoted);
  if (stuck) return fromStep('Stalled', stuck);
  if (busy)
    return isRollback(newest)
      ? { ...fromStep('Reconciling', busy), reason: 'RollingBack' }
      : fromStep('Reconciling', busy);
  if (newest.status?.phase !== 'Completed')
    return { state: 'Reconciling', reason: 'Progressing', message: `starting rollout ${number}` };
  if (isRollback(newest))
    return stalled('RolledBack', `rolled back to rollout ${restores} (${cause}); it stays there ${until}`);
  return deletionReadiness(input) ?? completedReadiness(input, newest);
}

/** A set without steps has no budget, so one failure stalls it. */
function failureReadiness(apps: AppIndex): Readiness | undefined {
  const failed = apps.all('Failed');
  const lasting = failed.filter(({ reason, live }) => !(reason === 'Degraded' && live && isAutoscalerAtFault(live)));
  const [first] = [...lasting, ...failed];
  if (!first) return undefined;
  const { message } = appMessage(first);
  return lasting.length > 0
    ? stalled('ApplicationsFailed', `${lasting.length} of ${apps.total('member')} applications have failed; ${message}`)
    : { state: 'Reconciling', reason: 'AwaitingHealth', message };
}

function allAtOnceReadiness(input: ReadinessInput): Readiness {
  const { apps } = input.pipeline;
  const [total, unwritten] = [apps.total('member'), apps.total('write')];
  if (unwritten > 0)
    return { state: 'Reconciling', reason: 'Progressing', message: `writing ${unwritten} of ${total} applications` };
  const dependant =
    apps.all('failing').find(({ reason }) => reason === 'DependencyFailed') ?? apps.all('awaitingDependency', 1)[0];
  if (dependant) {
    const state = dependant.state === 'Failed' ? 'Stalled' : 'Reconciling';
    return { state, reason: dependant.reason as Reason, message: appMessage(dependant).message };
  }
  const unwell = total - apps.total('Healthy');
  const message = `all ${total} applications are as generated${unwell > 0 ? `; ${unwell} are not Healthy` : ''}`;
  const deletion = deletionReadiness(input);
  if (deletion?.state === 'Stalled') return deletion;
  return failureReadiness(apps) ?? deletion ?? { state: 'Ready', reason: 'ApplicationsWritten', message };
}

export function readinessOf(input: ReadinessInput): Readiness {
  const { newest } = input.pipeline.history;
  const rolls = input.pipeline.steps.size > 0 && newest !== undefined;
  const obstacle = obstructedReadiness(input) ?? (input.held && deletionReadiness(input));
  return obstacle ?? (rolls ? rollingReadiness(input, newest) : allAtOnceReadiness(input));
}
