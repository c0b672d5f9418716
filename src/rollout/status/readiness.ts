import type { HeldDeletions, StepSummary } from '../../api/application-set-status.js';
import type { Reason } from '../../api/reasons.js';
import type { Rollout } from '../../api/rollout.js';
import type { Board } from '../app-index.js';
import { about } from '../application/assessment.js';
import { isRollback } from '../history/history.js';
import type { Situation } from '../snapshot.js';
import { leaversWait } from '../step/deletions.js';
import { describeStep } from './summary.js';

/** The one thing to say about a set. It becomes the conditions Ready, Reconciling and Stalled. */
export interface Overview {
  state: 'Ready' | 'Reconciling' | 'Stalled';
  reason: Reason;
  message: string;
}

export interface Survey {
  situation: Situation;
  board: Board;
  steps: StepSummary[];
  /** Deletions that wait for a person, with the guard's objection. */
  held?: HeldDeletions & { objection: string };
  now: number;
}

/** The reasons for which a step will not move until a person or a new commit changes something. */
export const STALLS = new Set<string | undefined>([
  'BudgetExceeded',
  'EarlierStepDegraded',
  'CheckFailed',
  'SoakFailed',
  'NothingProven',
  'InputUnproven',
  'RequiredStepEmpty',
  'StepDeserted',
  'DeletionStuck',
  'Frozen',
  'OwnedByAnother',
  'WriteRefused',
] satisfies Reason[]);

const AT_REST = new Set<string | undefined>([
  undefined,
  'AwaitingEarlierStep',
  'CompletedWithExceptions',
  'EmptyStep',
] satisfies (Reason | undefined)[]);

const stalled = (reason: Reason, message: string): Overview => ({ state: 'Stalled', reason, message });

export function describeProblems(problems: { message: string }[]): string {
  const more = problems.length > 3 ? ` (and ${problems.length - 3} more)` : '';
  return `${problems
    .slice(0, 3)
    .map(({ message }) => message)
    .join('; ')}${more}`;
}

function fromStep(state: Overview['state'], step: StepSummary): Overview {
  const advice = step.action ? `. ${step.until ? 'To hurry it' : 'Next'}: ${step.action}` : '';
  const message = `rollout ${step.rollout}: ${describeStep(step)}${advice}`;
  return { state, reason: step.reason as Reason, message };
}

/** What stops a set whether or not it has steps. */
function obstruction({ situation, board }: Survey): Overview | undefined {
  const { problems } = situation.desired;
  if (problems.length > 0) return stalled('GenerationFailed', describeProblems(problems));
  const [obstructed] = board.all('obstructed', 1);
  return obstructed && stalled(obstructed.reason as Reason, obstructed.message);
}

function deletions({ situation, board, held, now }: Survey): Overview | undefined {
  if (held) {
    const names = `${held.applications.slice(0, 5).join(', ')}${held.count > 5 ? ', …' : ''}`;
    const next = `fleetstep confirm-deletion ${situation.set.metadata.name}`;
    return stalled(
      'DeletionsHeld',
      `the deletion of ${held.count} applications (${names}) is held: ${held.objection}. Next: ${next}`,
    );
  }
  // A step speaks for its own leavers, and for its members whose deletions are stuck.
  const [member] = situation.stages.size === 0 ? board.all('failing', 1) : [];
  if (member?.reason === 'DeletionStuck') return stalled('DeletionStuck', member.message);
  const wait = leaversWait(situation, board, '', now);
  if (wait)
    return { state: STALLS.has(wait.reason) ? 'Stalled' : 'Reconciling', reason: wait.reason, message: wait.message };
  const waiting = board.all('unwanted').find(({ marks }) => !marks.includes('spared'));
  return waiting && { state: 'Reconciling', reason: 'AwaitingDeletion', message: about(waiting).message };
}

/** A rollout that ended with held or failed applications says so. */
function completion({ board, steps }: Survey, { spec }: Rollout): Overview {
  const total = (count: 'failed' | 'unreachable' | 'skipped'): number =>
    steps.reduce((sum, step) => sum + step[count], 0);
  const exceptions = Object.entries({
    failed: total('failed'),
    unreachable: total('unreachable'),
    'held or skipped': total('skipped') + board.total('spared'),
  })
    .filter(([, count]) => count > 0)
    .map(([what, count]) => `${count} ${what}`);
  const unmatched = board.count('', 'member');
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

function rolling(survey: Survey, newest: Rollout): Overview {
  const { situation, steps } = survey;
  const { history } = situation;
  const { number, restores, cause, abort } = newest.spec;
  const until = 'until the sources change';
  if (history.isAborted(newest))
    return stalled('Aborted', `rollout ${number} was aborted by ${abort?.by}; nothing more is rolled out ${until}`);
  const ordered = isRollback(newest) ? steps.toReversed() : steps;
  const busy = ordered.find(({ reason }) => !AT_REST.has(reason) && !STALLS.has(reason));
  // A step that is stuck on an older Rollout is no stall while a newer one is on its way to it.
  const stuck = ordered.find(({ reason, rollout }) => STALLS.has(reason) && (rollout === number || !busy));
  if (stuck) return fromStep('Stalled', stuck);
  if (busy)
    return isRollback(newest)
      ? { ...fromStep('Reconciling', busy), reason: 'RollingBack' }
      : fromStep('Reconciling', busy);
  if (newest.status?.phase !== 'Completed')
    return { state: 'Reconciling', reason: 'Progressing', message: `starting rollout ${number}` };
  if (isRollback(newest))
    return stalled('RolledBack', `rolled back to rollout ${restores} (${cause}); it stays there ${until}`);
  return deletions(survey) ?? completion(survey, newest);
}

function plain(survey: Survey): Overview {
  const { board } = survey;
  const [total, unwritten] = [board.total('member'), board.total('write')];
  if (unwritten > 0)
    return { state: 'Reconciling', reason: 'Progressing', message: `writing ${unwritten} of ${total} applications` };
  return (
    deletions(survey) ?? {
      state: 'Ready',
      reason: 'ApplicationsWritten',
      message: `all ${total} applications are as generated`,
    }
  );
}

export function overviewOf(survey: Survey): Overview {
  const { newest } = survey.situation.history;
  const rolls = survey.situation.stages.size > 0 && newest !== undefined;
  return obstruction(survey) ?? (survey.held && deletions(survey)) ?? (rolls ? rolling(survey, newest) : plain(survey));
}
