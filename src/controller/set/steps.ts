/** Moves the steps of a set's lanes on, and gives out their slots. */
import type { Rollout } from '../../api/rollout.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { sameJson } from '../../lib/json.js';
import { withoutLoginsIn } from '../../lib/mask.js';
import { earliest } from '../../lib/time.js';
import { startApplication } from '../../rollout/application/writes.js';
import type { Wait } from '../../rollout/gates/gate.js';
import type { History } from '../../rollout/history/history.js';
import { awaitingOtherLanes, isInFlight, lanesLeftOut, rankOf } from '../../rollout/lanes/concurrency.js';
import type { Pipeline } from '../../rollout/pipeline.js';
import { fitRolloutStatus } from '../../rollout/status/size-limit.js';
import { decideSteps, type Decision } from '../../rollout/step/decide-all.js';
import { scheduleStarts, type StartPlan } from '../../rollout/step/schedule.js';
import { BATCH } from '../../rollout/step/slots.js';
import { lanesOf, stepsOf } from '../../rollout/step/strategy.js';
import { requireWrite } from '../require-write.js';
import { refreshAssessments } from './assessments.js';
import type { LaneReconcile, SetReconcile } from './context.js';
import { clearDeletions, deleteApplications, type Clearance } from './deletions.js';
import { fenceLapsedClaims } from './fencing.js';
import { storedHistory } from './plans.js';
import { rollBackOnFailure } from './rollbacks.js';
import { answeredChecks, sampleChecks, sampleLookup } from './sampling.js';
import { writeApplications } from './writer.js';

/** So many starts, and the rest wait for the next reconcile, which knows of any pause or failure since. */
const MAX_STARTS = 4 * BATCH;
export const PARALLEL_LANES = 4;

interface LaneDecision extends Decision {
  reconcile: LaneReconcile;
  stored: History;
  /** The answers to checks that it has counted. */
  counted: string[];
  pipeline: Pipeline;
  now: number;
}

/** Lets the steps decide until they have nothing to add, so that one write passes a step and starts the next. */
async function decideLane(reconcile: LaneReconcile): Promise<LaneDecision> {
  const stored = storedHistory(reconcile, reconcile.lane.name);
  const counted = answeredChecks(reconcile.lane);
  for (let history = stored; ;) {
    const pipeline = await refreshAssessments(reconcile, history);
    const now = reconcile.context.clock.now();
    reconcile.lane.undecided = false;
    const decision = decideSteps(pipeline, sampleLookup(reconcile.lane), now);
    if (decision.history === history) return { ...decision, reconcile, stored, counted, pipeline, now };
    ({ history } = decision);
  }
}

async function writeRolloutStatus({ context, set }: SetReconcile, stored: History, decided: History): Promise<void> {
  for (const rollout of decided.rollouts) {
    const before = stored.numbered(rollout.spec.number) as Rollout;
    if (rollout === before) continue;
    const status = rollout.status && fitRolloutStatus(withoutLoginsIn(rollout.status));
    if (sameJson(before.status, status)) continue;
    const update = context.rollouts.update({ ...rollout, status }, { subresource: 'status' });
    const after = await requireWrite(`the status of Rollout ${rollout.metadata.name}`, update);
    context.setEvents.rolloutChanged(set, before, after);
  }
}

interface Scheduled {
  decision: LaneDecision;
  plan: StartPlan;
  /** The steps in which it has something to start, and other lanes have every place. */
  full: Set<string>;
  /** It has more to start than this reconcile has room for. */
  deferred?: boolean;
}

const stepsStartedBy = ({ starts, deletions }: StartPlan): Set<string> =>
  new Set([
    ...starts.flatMap(({ app, request }) => (request.kind === 'sync' ? app.step : [])),
    ...deletions.map(({ step }) => step),
  ]);

/** Applies `maxConcurrent`. A lane that waits is woken when its turn comes, and not at every event before. */
function shareOutPlaces({ set, state, context }: SetReconcile, scheduled: Scheduled[]): void {
  const maxConcurrent = lanesOf(set.spec)?.maxConcurrent;
  for (const { decision, plan } of scheduled) {
    const { queued } = decision.reconcile.lane;
    queued.clear();
    for (const step of maxConcurrent ? stepsStartedBy(plan) : []) queued.set(step, rankOf(decision.pipeline, step));
  }
  if (!maxConcurrent) return;
  const byLane = new Map(scheduled.map((one) => [one.decision.reconcile.lane, one]));
  const lanes = [...state.lanes.values()];
  for (const { name: step } of stepsOf(set.spec) ?? []) {
    const contenders = lanes.map(({ name, apps, queued }) => ({
      lane: name,
      inFlight: isInFlight(apps, step),
      rank: queued.get(step),
    }));
    const leftOut = lanesLeftOut(contenders, maxConcurrent);
    for (const lane of lanes.filter(({ queued }) => queued.has(step))) {
      if (leftOut.has(lane.name)) byLane.get(lane)?.full.add(step);
      else if (byLane.has(lane)) lane.queued.delete(step);
      else {
        lane.touched = true;
        context.enqueue(set);
      }
    }
  }
}

function scheduleLanes(reconcile: SetReconcile, decisions: LaneDecision[], cleared: ReadonlySet<string>): Scheduled[] {
  const planOf = ({ pipeline, open, now }: LaneDecision, full?: ReadonlySet<string>): StartPlan =>
    scheduleStarts({ pipeline, open, cleared, full, now });
  const scheduled = decisions.map((decision): Scheduled => ({ decision, plan: planOf(decision), full: new Set() }));
  shareOutPlaces(reconcile, scheduled);
  let room = MAX_STARTS;
  return scheduled.map(({ decision, plan: wanted, full }) => {
    const deferred = room <= 0 && wanted.starts.length > 0;
    const idle = deferred ? new Set(decision.pipeline.steps.keys()) : full;
    const plan = idle.size > 0 ? planOf(decision, idle) : wanted;
    room -= plan.starts.length;
    return { decision, plan, full, deferred };
  });
}

/** With `maxConcurrent`, the steps in which a lane neither is in flight nor starts anything now. */
function placesGivenUp({ decision: { pipeline }, plan }: Scheduled): Set<string> {
  if (!lanesOf(pipeline.snapshot.set.spec)?.maxConcurrent) return new Set();
  const starting = stepsStartedBy(plan);
  return new Set([...pipeline.steps.keys()].filter((step) => !starting.has(step) && !isInFlight(pipeline.apps, step)));
}

export interface LaneSteps {
  waits: ReadonlyMap<string, Wait>;
  wakeAt?: number;
}

/** What the steps have decided is on record in the Rollouts, with a claim on each slot, before any Application is written. */
async function carryOut({ decision, plan, full, deferred }: Scheduled): Promise<LaneSteps> {
  const { reconcile, stored, counted, pipeline, now } = decision;
  const { context, set, lane } = reconcile;
  await writeRolloutStatus(reconcile, stored, plan.history);
  for (const key of counted) lane.samples.delete(key);

  sampleChecks(reconcile, decision.checksDue);
  const starts = plan.starts.map(({ app: { live }, request }) => ({
    live,
    started: startApplication(pipeline, live, request, context.clock.now()),
  }));
  const preemptions = plan.preemptions.flatMap(({ preemptWrite }) => preemptWrite ?? []);
  const reviewed = context.driver.reviewStarts(reconcile, starts);
  // The driver wakes the set when it has the rest ready.
  lane.touched ||= reviewed.length < starts.length;
  await writeApplications(reconcile, [...reviewed, ...preemptions]);
  await deleteApplications(reconcile, plan.deletions);
  await rollBackOnFailure(reconcile, decision);

  const waits = new Map(decision.waits);
  for (const step of full)
    if (decision.open.has(step)) waits.set(step, awaitingOtherLanes(lanesOf(set.spec)?.maxConcurrent ?? 0));
  return { waits, wakeAt: deferred ? now : earliest(plan.wakeAt, decision.wakeAt) };
}

export interface StepsResult {
  /** In the order of the lanes. */
  lanes: LaneSteps[];
  clearance: Clearance;
}

export async function reconcileSteps(reconcile: SetReconcile, lanes: LaneReconcile[]): Promise<StepsResult> {
  // Decide which steps start, pass or fail, and then which applications get the free slots.
  const decisions = await mapLimit(lanes, 1, decideLane);
  const clearance = await clearDeletions(
    reconcile,
    decisions.map(({ pipeline }) => pipeline),
  );
  const { cleared } = clearance;
  const scheduled = scheduleLanes(reconcile, decisions, cleared);

  // A slot or a place may go from one lane to another, so every lane is fenced before any starts.
  await mapLimit(scheduled, PARALLEL_LANES, (one) =>
    fenceLapsedClaims(one.decision.reconcile, one.decision.stored, { cleared, given: placesGivenUp(one) }),
  );
  return { lanes: await mapLimit(scheduled, PARALLEL_LANES, carryOut), clearance };
}
