import type { ApplicationSummary, StepSummary } from '../../api/application-set-status.js';
import type { Rollout, StepPhase } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import { timestamp } from '../../lib/time.js';
import type { Board } from '../app-index.js';
import { about, type Mark } from '../application/assessment.js';
import { budgetGate } from '../gates/budget.js';
import { desertionOf } from '../gates/empty-step.js';
import type { Wait } from '../gates/gate.js';
import { recordOf, stepsBefore } from '../history/history.js';
import type { Situation, Stage } from '../snapshot.js';
import { countsOf } from '../step/decide.js';
import { leaversWait } from '../step/deletions.js';

const LISTED_APPLICATIONS = 200;
const WORST_FIRST: Mark[] = [
  'Failed',
  'Unreachable',
  'leaver',
  'Progressing',
  'Pending',
  'Waiting',
  'Skipped',
  'Healthy',
];

const toSecond = (time: string | undefined): string | undefined => time && `${time.slice(0, 19)}Z`;

export function applicationSummaries({ stages }: Situation, board: Board): ApplicationSummary[] {
  const summaries: ApplicationSummary[] = [];
  const steps = [...stages.keys(), ''];
  const marks = WORST_FIRST.filter((mark) => board.total(mark) > 0);
  for (const [mark, step] of marks.flatMap((mark) => steps.map((step) => [mark, step] as const))) {
    for (const standing of board.list(step, mark, LISTED_APPLICATIONS - summaries.length)) {
      summaries.push({
        application: standing.name,
        step,
        status: standing.state,
        reason: standing.reason,
        message: clip(standing.message, 200),
        operationId: standing.state === 'Waiting' ? undefined : standing.ticket?.operationId,
        targetRevisions: standing.revisions.slice(0, 8),
        lastTransitionTime: standing.state === 'Skipped' ? undefined : toSecond(standing.since),
      });
    }
  }
  return summaries;
}

/** What there is to say of a step that has no Rollout to work on. */
function idleWait({ situation, board, now }: StepsReport, { step }: Stage, shown: Rollout): Wait | undefined {
  const { history } = situation;
  const { name } = step;
  const deserted = desertionOf(situation, board, name);
  if (deserted) return deserted;
  if (history.isAlive(shown) && !history.hasPassed(shown, name)) {
    const ahead = stepsBefore(shown, name).find((earlier) => !history.hasPassed(shown, earlier));
    return { reason: 'AwaitingEarlierStep', message: `step ${ahead} has not passed rollout ${shown.spec.number}` };
  }
  const released = history.released(name);
  const overrun = released && budgetGate(situation, board, step, released);
  if (overrun) return { reason: 'BudgetExceeded', ...about(overrun.example) };
  const leavers = leaversWait(situation, board, name, now);
  if (leavers) return leavers;
  const marks: Mark[] = ['obstructed', 'inFlight', 'open'];
  const [behind] = marks.flatMap((mark) => board.list(name, mark, 1));
  if (behind) return { reason: 'Progressing', ...about(behind) };
  const [left] = (['Failed', 'Unreachable', 'Skipped', 'spared'] as const).flatMap((mark) => board.list(name, mark, 1));
  if (left) return { reason: 'CompletedWithExceptions', ...about(left) };
  return board.count(name, 'member') === 0 ? { reason: 'EmptyStep', message: 'it matches no application' } : undefined;
}

export interface StepsReport {
  situation: Situation;
  board: Board;
  waits: ReadonlyMap<string, Wait>;
  /** The summaries as they stand, which remember since when each wait has lasted. */
  before: StepSummary[];
  now: number;
}

function stepSummary(report: StepsReport, stage: Stage): StepSummary {
  const { situation, board, waits, before, now } = report;
  const { history } = situation;
  const { name } = stage.step;
  const shown = stage.next ?? history.newest;
  const wait = stage.next ? waits.get(name) : shown && idleWait(report, stage, shown);
  const phase: StepPhase = shown ? recordOf(shown, name).phase : 'Waiting';
  const rollout = shown?.spec.number;
  const lasting = before.find((old) => old.name === name && old.rollout === rollout && old.reason === wait?.reason);
  return {
    name,
    rollout,
    released: history.released(name)?.spec.number,
    phase,
    ...countsOf(board, name),
    ...(wait && {
      reason: wait.reason,
      message: wait.message,
      since:
        (wait.reason === 'CompletedWithExceptions' ? undefined : toSecond(wait.since)) ??
        lasting?.since ??
        timestamp(now),
      until: wait.until === undefined ? undefined : timestamp(wait.until),
      action: wait.action,
    }),
  };
}

export function stepSummaries(report: StepsReport): StepSummary[] {
  return [...report.situation.stages.values()].map((stage) => stepSummary(report, stage));
}

/** "step prod, 37/40 healthy; eu-7: Job migrate cannot pull its image" */
export function describeStep({ name, healthy, total, message }: StepSummary): string {
  return `step ${name}, ${healthy}/${total} healthy${message ? `; ${message}` : ''}`;
}
