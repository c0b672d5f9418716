/** What the status of a set with lanes says of them. However many there are, those in trouble are the ones that it lists. */
import type { LaneCounts, LaneSummary, StepSummary } from '../../api/application-set-status.js';
import { STALLS, type Reason } from '../../api/reasons.js';
import { stepCounts } from '../../api/rollout.js';
import { clip, compareText } from '../../lib/json.js';
import { describeLane } from '../pipeline.js';
import { isBusy, type Readiness } from './readiness.js';

const LISTED_LANES = 200;
const LANES_WITH_STEPS = 50;

/** A summary that has not been cut down to fit. */
export type LaneReport = LaneSummary & Readiness & { steps: StepSummary[] };

const FOR_A_PERSON = new Set<string | undefined>([
  'AwaitingApproval',
  'AwaitingManualSync',
  'Paused',
] satisfies Reason[]);

function urgencyOf({ state, reason, steps }: LaneReport): number {
  if (state === 'Stalled') return 0;
  if (state === 'Ready') return reason === 'CompletedWithExceptions' ? 4 : 5;
  if (steps.some((step) => FOR_A_PERSON.has(step.reason))) return 1;
  return reason === 'AwaitingOtherLanes' ? 3 : 2;
}

export function troubledFirst<T extends { report: LaneReport }>(lanes: T[]): T[] {
  return lanes
    .map((lane) => ({ lane, urgency: urgencyOf(lane.report) }))
    .sort((a, b) => a.urgency - b.urgency || compareText(a.lane.report.name, b.lane.report.name))
    .map(({ lane }) => lane);
}

export function laneCountsOf(reports: LaneReport[]): LaneCounts {
  const count = (state: Readiness['state']): number => reports.filter((report) => report.state === state).length;
  return { total: reports.length, ready: count('Ready'), reconciling: count('Reconciling'), stalled: count('Stalled') };
}

/** `reports` has the troubled first. A set is Ready when every lane is. */
export function readinessOfLanes(reports: LaneReport[]): Readiness {
  const [first] = reports;
  const { total, ready, reconciling, stalled } = laneCountsOf(reports);
  if (!first || (first.state === 'Ready' && first.reason !== 'CompletedWithExceptions'))
    return { state: 'Ready', reason: 'RolloutComplete', message: `every lane has passed every step (${total} in all)` };
  const tally = Object.entries({ stalled, reconciling, ready }).flatMap(([word, count]) =>
    count > 0 ? `${count} ${word}` : [],
  );
  return {
    state: first.state,
    reason: first.reason,
    message: `lanes: ${tally.join(', ')}; ${describeLane(first.name)}: ${first.message}`,
  };
}

export function listedLanes(reports: LaneReport[]): LaneSummary[] {
  return reports
    .slice(0, LISTED_LANES)
    .map((report, index) =>
      index < LANES_WITH_STEPS ? report : { ...report, message: clip(report.message, 160), steps: undefined },
    );
}

function urgencyOfStep(step: StepSummary): number {
  if (STALLS.has(step.reason)) return 0;
  if (FOR_A_PERSON.has(step.reason)) return 1;
  if (isBusy(step)) return step.reason === 'AwaitingOtherLanes' ? 3 : 2;
  if (step.phase !== 'Passed') return 4;
  return step.reason === 'CompletedWithExceptions' ? 5 : step.reason === undefined ? 6 : 7;
}

const COUNTS = stepCounts.keyof().options;
const EXTRA_COUNTS = ['waitingHealthy', 'problems'] as const;

/** Each step with the counts of all lanes, and the rest from the lane that is worst off there. */
export function stepsAcrossLanes(reports: LaneReport[], before: StepSummary[]): StepSummary[] {
  return (reports[0]?.steps ?? []).map((first, index) => {
    const counts = { ...first };
    let [worst, lane] = [first, reports[0]?.name];
    for (const { name, steps } of reports.slice(1)) {
      const step = steps[index];
      if (!step) continue;
      for (const count of COUNTS) counts[count] += step[count];
      for (const count of EXTRA_COUNTS) if (step[count]) counts[count] = (counts[count] ?? 0) + step[count];
      if (urgencyOfStep(step) < urgencyOfStep(worst)) [worst, lane] = [step, name];
    }
    // A restart forgets since when an unlisted lane has waited.
    const known = before.find(
      (old) =>
        old.name === worst.name &&
        old.rollout === worst.rollout &&
        old.reason === worst.reason &&
        old.message === worst.message,
    );
    return {
      ...worst,
      ...Object.fromEntries([...COUNTS, ...EXTRA_COUNTS].map((count) => [count, counts[count]])),
      lane,
      since: known?.since ?? worst.since,
    };
  });
}
