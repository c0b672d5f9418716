/** A set's lanes as a person's command sees them: from its status, and for those that status has no room for, from Rollouts. */
import type { ApplicationSet } from '../api/application-set.js';
import type { ApplicationSetStatus, LaneSummary, StepSummary } from '../api/application-set-status.js';
import type { Reason } from '../api/reasons.js';
import { DEFAULT_LANE, type Rollout, type StepCounts, type StepPhase } from '../api/rollout.js';
import { someOf } from '../lib/lists.js';
import { missingApproval } from '../rollout/gates/approval.js';
import { historiesOf, History, leftBehind, recordOf } from '../rollout/history/history.js';
import { describeLane } from '../rollout/pipeline.js';
import { lanesOf, stepsOf } from '../rollout/step/strategy.js';
import { pending, verdictOf, type Verdict } from './verdict.js';

export interface LaneView {
  name: string;
  history: History;
  /** The set, with the status that it would have if this were its only lane. */
  set: ApplicationSet;
}

export const hasLanes = ({ spec, status }: ApplicationSet): boolean =>
  (lanesOf(spec) ?? status?.laneCounts) !== undefined;

export const NO_COUNTS: StepCounts = {
  total: 0,
  waiting: 0,
  pending: 0,
  progressing: 0,
  healthy: 0,
  failed: 0,
  unreachable: 0,
  skipped: 0,
};

/** Nothing moves in any lane. */
export const SET_STALLS = new Set<string>([
  'InvalidSpec',
  'PlanUnreadable',
  'WriteRefused',
  'WrongEngine',
  'AnotherController',
] satisfies Reason[]);

const PHASE_REASONS: Partial<Record<StepPhase, Reason>> = {
  Failed: 'BudgetExceeded',
  Soaking: 'Soaking',
  Progressing: 'Progressing',
};

function stepsByRollouts(set: ApplicationSet, history: History, newest: Rollout): StepSummary[] {
  return newest.spec.steps.map((name) => {
    const next = history.next(name);
    const shown = next ?? newest;
    const { phase, counts, message } = recordOf(shown, name);
    const step = stepsOf(set.spec)?.find((one) => one.name === name);
    const wait = (next && step && phase === 'Waiting' && missingApproval(step, next)) || {
      reason: PHASE_REASONS[phase],
      message,
    };
    const released = history.released(name)?.spec.number;
    return {
      name,
      rollout: shown.spec.number,
      released,
      phase,
      ...NO_COUNTS,
      ...counts,
      reason: wait.reason,
      message: wait.message,
    };
  });
}

/** Status lists the Stalled first and the Ready last. It is never guessed that a lane is Ready when it may not be. */
function unlistedVerdict({ lanes = [], laneCounts }: ApplicationSetStatus, history: History, newest: Rollout): Verdict {
  const { stalled = 0, reconciling = 0 } = laneCounts ?? {};
  const { number, deletes } = newest.spec;
  const phase = newest.status?.phase;
  if (phase === 'Failed')
    return { state: 'Stalled', reason: 'BudgetExceeded', message: `rollout ${number} has failed` };
  const done = phase === 'Completed' && !history.isHalted && lanes.length >= stalled + (deletes ? reconciling : 0);
  if (!done) return pending(`rollout ${number} is ${phase ?? 'starting'}, and status has no room to say more`);
  const reason = leftBehind(newest) > 0 ? 'CompletedWithExceptions' : 'RolloutComplete';
  return { state: 'Ready', reason, message: `rollout ${number} passed every step` };
}

/** What status would say of a lane, if it had room. */
function summaryByRollouts(set: ApplicationSet, name: string, history: History): LaneSummary {
  const { status = {} } = set;
  const { newest } = history;
  if (!newest) return { name, ...pending('it has no rollout yet'), applications: 0, healthy: 0 };
  const steps = stepsByRollouts(set, history, newest);
  const sum = (count: 'total' | 'healthy'): number => steps.reduce((all, step) => all + step[count], 0);
  const rollout = Math.min(status.rollout ?? 0, newest.spec.number);
  return {
    name,
    ...unlistedVerdict(status, history, newest),
    rollout,
    applications: sum('total'),
    healthy: sum('healthy'),
    steps,
  };
}

/** A stall of the whole set, beside which what its status says of lanes is out of date. */
function stallOfSet(set: ApplicationSet): Verdict | undefined {
  const overall = verdictOf(set);
  const isOfLane = overall.reason === set.status?.lanes?.[0]?.reason;
  return SET_STALLS.has(overall.reason) && !isOfLane ? overall : undefined;
}

function asOnlyLane(
  set: ApplicationSet,
  name: string,
  history: History,
  listed: LaneSummary | undefined,
): ApplicationSet {
  const { lanes, laneCounts, applicationStatus, failing, ...status } = set.status ?? {};
  const summary = listed?.steps ? listed : { ...summaryByRollouts(set, name, history), ...listed };
  const { rollout, applications, healthy, waitingHealthy, steps = [] } = summary;
  const { state, reason, message } = stallOfSet(set) ?? summary;
  const lastTransitionTime =
    steps.find((step) => step.reason === reason)?.since ?? history.newest?.status?.finishedAt ?? '';
  const conditions = [{ type: state, status: 'True' as const, reason, message, lastTransitionTime }];
  const own = applicationStatus?.filter(({ lane }) => lane === name);
  return {
    ...set,
    status: { ...status, conditions, rollout, applications, healthy, waitingHealthy, steps, applicationStatus: own },
  };
}

/** The troubled first. A set without lanes has one, which is the set itself. */
export function lanesIn(set: ApplicationSet, rollouts: readonly Rollout[]): LaneView[] {
  const histories = historiesOf(rollouts);
  const historyOf = (name: string): History => histories.get(name) ?? new History([]);
  if (!hasLanes(set)) return [{ name: DEFAULT_LANE, history: historyOf(DEFAULT_LANE), set }];
  const listed = new Map(set.status?.lanes?.map((lane) => [lane.name, lane]));
  const hasRoom = listed.size >= (set.status?.laneCounts?.total ?? Infinity);
  const mayExist = ({ newest }: History): boolean =>
    !newest?.spec.emptiesLane && (!hasRoom || (newest?.spec.number ?? 0) > (set.status?.rollout ?? 0));
  const unlisted = [...histories]
    .flatMap(([name, history]) => (!listed.has(name) && mayExist(history) ? name : []))
    .sort();
  return [...listed.keys(), ...unlisted].map((name) => {
    const history = historyOf(name);
    return { name, history, set: asOnlyLane(set, name, history, listed.get(name)) };
  });
}

const describeNames = (lanes: LaneView[]): string =>
  someOf(
    lanes.map(({ name }) => name || "''"),
    10,
  );

export function laneNamed(set: ApplicationSet, lanes: LaneView[], name: string): LaneView {
  if (!hasLanes(set)) throw new Error(`set ${set.metadata.name} has no lanes; leave out --lane`);
  const lane = lanes.find((known) => known.name === name);
  if (!lane)
    throw new Error(
      `set ${set.metadata.name} has no lane "${name}"; its lanes are ${describeNames(lanes) || 'yet to be found'}`,
    );
  return lane;
}

export interface LaneChoice {
  lane?: string;
  rollout?: number;
}

/** The lanes that a command is for: the one that it names, the one whose Rollout it names, or else all. */
export function lanesChosen(
  { set, lanes }: { set: ApplicationSet; lanes: LaneView[] },
  { lane, rollout }: LaneChoice,
): LaneView[] {
  if (lane !== undefined) return [laneNamed(set, lanes, lane)];
  const owners = lanes.filter(({ history }) => rollout !== undefined && history.numbered(rollout));
  return owners.length > 0 ? owners : lanes;
}

/** For a command that acts on one lane. Among several, it takes the only one that `fits`, and never guesses. */
export function chooseLane(
  rolling: { set: ApplicationSet; lanes: LaneView[] },
  choice: LaneChoice,
  fits: (lane: LaneView) => boolean = () => true,
): LaneView {
  const chosen = lanesChosen(rolling, choice);
  const fitting = chosen.length > 1 ? chosen.filter(fits) : chosen;
  const [lane] = fitting;
  if (lane && fitting.length === 1) return lane;
  const { name } = rolling.set.metadata;
  throw new Error(
    lane
      ? `that could mean lanes ${describeNames(fitting)} of set ${name}; choose one with --lane`
      : `no lane of set ${name} waits for that; name one with --lane`,
  );
}

/** " in lane cart", for a sentence about a set with lanes. */
export const inLane = (set: ApplicationSet, lane: string): string => (hasLanes(set) ? ` in ${describeLane(lane)}` : '');
