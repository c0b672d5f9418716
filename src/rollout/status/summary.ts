import type { ApplicationSummary, StepSummary } from '../../api/application-set-status.js';
import { runningRevisions } from '../../api/application-state.js';
import type { Rollout, StepPhase } from '../../api/rollout.js';
import { clip } from '../../lib/json.js';
import { timestamp } from '../../lib/time.js';
import { appMessage, type AppAssessment, type AppFlag } from '../application/assessment.js';
import { overrunOf } from '../gates/budget.js';
import { desertionOf } from '../gates/empty-step.js';
import type { Wait } from '../gates/gate.js';
import { recordOf, stepsBefore } from '../history/history.js';
import type { ActiveStep, Pipeline } from '../pipeline.js';
import { leaversWait } from '../step/deletions.js';
import { lanesOf } from '../step/strategy.js';

export const LISTED_APPLICATIONS = 200;
const WORST_FIRST: AppFlag[] = [
  'Failed',
  'Unreachable',
  'problem',
  'leaver',
  'Progressing',
  'Pending',
  'Waiting',
  'Skipped',
  'Healthy',
];

export const HELD_DELETION = 'it has left the set, and its deletion waits for a person to confirm it';

const toSecond = (time: string | undefined): string | undefined => time && `${time.slice(0, 19)}Z`;

function applicationSummary(app: AppAssessment, lane: string | undefined, guarded: boolean): ApplicationSummary {
  const running = runningRevisions(app.live).slice(0, 8);
  const isHeld = guarded && app.flags.includes('unwanted') && !app.flags.includes('heldLeaver');
  return {
    application: app.name,
    step: app.step,
    lane,
    status: app.state,
    reason: isHeld ? 'DeletionsHeld' : app.reason,
    message: isHeld ? HELD_DELETION : clip(app.message, 200),
    leaving: app.flags.includes('leaver') || undefined,
    problem: app.problem,
    revisions: running.length > 0 ? running : undefined,
    operationId: app.state === 'Waiting' ? undefined : app.ticket?.operationId,
    targetRevisions: app.revisions.slice(0, 8),
    lastTransitionTime: app.state === 'Skipped' ? undefined : toSecond(app.since),
  };
}

/** The worst of a set's applications first, and among equals by the order of the lanes and of the steps. */
export function applicationSummaries(
  pipelines: Pipeline[],
  guarded: (lane: string) => boolean = () => false,
): ApplicationSummary[] {
  const summaries = new Map<string, ApplicationSummary>();
  for (const flag of WORST_FIRST) {
    for (const { apps, steps, lane, snapshot } of pipelines) {
      if (summaries.size === LISTED_APPLICATIONS || apps.total(flag) === 0) continue;
      const shown = lanesOf(snapshot.set.spec) && lane;
      // One with a problem is among the waiting or the skipped too.
      const found = [...steps.keys(), ''].flatMap((step) => apps.list(step, flag, LISTED_APPLICATIONS));
      for (const app of found.filter(({ name }) => !summaries.has(name)).slice(0, LISTED_APPLICATIONS - summaries.size))
        summaries.set(app.name, applicationSummary(app, shown, guarded(lane)));
    }
  }
  return [...summaries.values()];
}

/** What there is to say of a step that has no Rollout to work on. */
function idleWait({ pipeline, now }: StepsReport, { step }: ActiveStep, shown: Rollout): Wait | undefined {
  const { history, apps } = pipeline;
  const { name } = step;
  const deserted = desertionOf(pipeline, name);
  if (deserted) return deserted;
  if (history.isAlive(shown) && !history.hasPassed(shown, name)) {
    const ahead = stepsBefore(shown, name).find((earlier) => !history.hasPassed(shown, earlier));
    return { reason: 'AwaitingEarlierStep', message: `step ${ahead} has not passed rollout ${shown.spec.number}` };
  }
  const released = history.released(name);
  const overrun = released && overrunOf(pipeline, step, released);
  if (overrun) return { reason: 'BudgetExceeded', ...appMessage(overrun.example) };
  const leavers = leaversWait(pipeline, name, now);
  if (leavers) return leavers;
  const behind = apps.first(name, ['obstructed', 'inFlight', 'awaitingOutcome']);
  if (behind)
    return { reason: behind.reason === 'AwaitingDependency' ? behind.reason : 'Progressing', ...appMessage(behind) };
  const left = apps.first(name, ['Failed', 'Unreachable', 'Skipped', 'heldLeaver']);
  if (left) return { reason: 'CompletedWithExceptions', ...appMessage(left) };
  return apps.count(name, 'member') === 0 ? { reason: 'EmptyStep', message: 'it matches no application' } : undefined;
}

export interface StepsReport {
  pipeline: Pipeline;
  waits: ReadonlyMap<string, Wait>;
  /** The summaries as they stand, which remember since when each wait has lasted. */
  before: StepSummary[];
  now: number;
}

function stepSummary(report: StepsReport, activeStep: ActiveStep): StepSummary {
  const { pipeline, waits, before, now } = report;
  const { history, apps } = pipeline;
  const { name } = activeStep.step;
  const shown = activeStep.next ?? history.newest;
  const wait = activeStep.next ? waits.get(name) : shown && idleWait(report, activeStep, shown);
  const phase: StepPhase = shown ? recordOf(shown, name).phase : 'Waiting';
  const rollout = shown?.spec.number;
  const lasting = before.find((old) => old.name === name && old.rollout === rollout && old.reason === wait?.reason);
  return {
    name,
    rollout,
    released: history.released(name)?.spec.number,
    phase,
    ...apps.counts(name),
    waitingHealthy: apps.count(name, 'waitingHealthy') || undefined,
    problems: apps.count(name, 'problem') || undefined,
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
  return [...report.pipeline.steps.values()].map((activeStep) => stepSummary(report, activeStep));
}

/** Those that are Healthy, and those that are healthy on what they run while they wait. */
export const healthyIn = ({ healthy = 0, waitingHealthy = 0 }: { healthy?: number; waitingHealthy?: number }): number =>
  healthy + waitingHealthy;

/** "step prod, 37/40 healthy, 12 not yet updated; eu-7: Job migrate cannot pull its image" */
export function describeStep(step: StepSummary): string {
  const { name, total, waitingHealthy, message } = step;
  const waiting = waitingHealthy ? `, ${step.waiting} not yet updated` : '';
  return `step ${name}, ${healthyIn(step)}/${total} healthy${waiting}${message ? `; ${message}` : ''}`;
}
