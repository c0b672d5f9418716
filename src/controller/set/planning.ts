/** Makes a lane's next Rollout, when its share of a generation calls for one. */
import type { Application } from '../../api/application.js';
import type { StoredPlan } from '../../api/plan.js';
import { DEFAULT_LANE, laneOfRollout, MAX_LISTED_LEAVERS, type RolloutSpec } from '../../api/rollout.js';
import { ApiError } from '../../kube/api.js';
import { ChunkError } from '../../kube/chunks.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { forEachInTurns, giveWay } from '../../lib/concurrency/turns.js';
import { oncePer } from '../../lib/memo.js';
import { withPrerequisites } from '../../rollout/dependencies/prerequisites.js';
import { leaversHaveChanged, withDepartures } from '../../rollout/history/departures.js';
import type { History } from '../../rollout/history/history.js';
import type { DraftPlan } from '../../rollout/history/plan.js';
import { revivingPromotions } from '../../rollout/history/revival.js';
import type { Grouping, PlannedRollout } from '../../rollout/lanes/grouping.js';
import {
  carriedCommands,
  followedBy,
  hasMoves,
  originsOf,
  previousPlanOf,
  previousStepsOf,
  withMoves,
  type MoveInput,
} from '../../rollout/lanes/moves.js';
import { plansInUse, type Releases } from '../../rollout/pipeline.js';
import { mayDelete } from '../../rollout/policy.js';
import { lanesOf, stepsOf } from '../../rollout/step/strategy.js';
import { WriteRefusedError } from '../require-write.js';
import { observationsOf, refreshAssessments } from './assessments.js';
import type { LaneReconcile, SetReconcile } from './context.js';
import { withNewcomers } from './joining.js';
import { planOf, storedHistory } from './plans.js';
import { InputsPending } from './released-inputs.js';
import { rollBackOnRequest } from './rollbacks.js';
import { createRollout } from './rollouts.js';

async function moveInputOf(reconcile: LaneReconcile, history: History): Promise<MoveInput> {
  const { set, share, state, grouping, generated } = reconcile;
  const releases = new Map<PlannedRollout, Releases>();
  for (const origin of originsOf(share)) {
    const theirs = storedHistory(reconcile, laneOfRollout(origin.rollout));
    const rollouts = hasMoves(share) ? plansInUse(theirs, stepsOf(set.spec) ?? []) : [];
    const plans = await mapLimit(rollouts, 1, async (one) => [one.spec.number, await planOf(reconcile, one)] as const);
    releases.set(origin, { history: theirs, releases: theirs.releases(), plans: new Map(plans) });
  }
  return {
    lane: share,
    history,
    releasesOf: (origin) => releases.get(origin) as Releases,
    applicationNamed: observationsOf(reconcile).applicationNamed,
    laneOf: (name) => grouping.laneOf(name),
    desired: generated.desired,
    highest: state.newestRollout ?? 0,
  };
}

/** The set's Applications, for all the lanes that one reconcile plans. */
const ownedByLane = oncePer((grouping: Grouping) =>
  oncePer(async ({ context, set, generated }: SetReconcile) => {
    const leaving: Application[] = [];
    const byLane = new Map<string | undefined, Map<string, Application>>();
    await forEachInTurns(context.applicationsOf(set), (live) => {
      const { name } = live.metadata;
      const lane = grouping.laneOf(name, live);
      if (!generated.desired.applications.has(name)) leaving.push(live);
      byLane.set(lane, (byLane.get(lane) ?? new Map<string, Application>()).set(name, live));
    });
    return { leaving, ownedIn: (lane: string) => byLane.get(lane) ?? new Map<string, Application>() };
  }),
);

function deletesOf({ leavers = [] }: StoredPlan, owned: ReadonlyMap<string, Application>): RolloutSpec['deletes'] {
  const names = leavers.filter(({ name }) => !owned.get(name)?.metadata.deletionTimestamp).map(({ name }) => name);
  return names.length > 0 ? { count: names.length, applications: names.slice(0, MAX_LISTED_LEAVERS) } : undefined;
}

/** A lane that has no applications any more needs no Rollout for new steps. */
function staysEmpty({ context, set, share: { name, desired, latest } }: LaneReconcile, history: History): boolean {
  if (!latest || (name === DEFAULT_LANE && !lanesOf(set.spec))) return false;
  const { applications, leavers } = latest.plan;
  if (applications.size + desired.applications.size > 0 || history.rollouts.some((one) => history.isAlive(one)))
    return false;
  return ![...leavers.keys()].some((leaver) => context.applications.get(`${set.metadata.namespace}/${leaver}`));
}

/** The Rollout of a change, or of a move between lanes, with all that its plan has to remember. */
async function createNext(
  whole: SetReconcile,
  reconcile: LaneReconcile,
  history: History,
  { plan: drafted, change }: DraftPlan,
): Promise<void> {
  const { context, set, share, lane, grouping } = reconcile;
  const { desired } = share;
  const [previous, previousSteps, moved] = [previousPlanOf(share), previousStepsOf(share), hasMoves(share)];
  const { applicationNamed, dependencyNamed } = observationsOf(reconcile);
  const { leaving, ownedIn } = await ownedByLane(grouping)(whole);
  const owned = ownedIn(lane.name);
  const steps = stepsOf(set.spec) ?? [];
  const clusters = context.settings.clusters();
  const input = {
    history,
    previous,
    previousSteps,
    steps,
    desired,
    owned,
    leaving,
    applicationNamed,
    dependencyNamed,
    clusters,
  };
  const moves = await moveInputOf(reconcile, history);
  const arrived = withMoves(moves, drafted);
  await giveWay();
  const departed = await withDepartures(input, arrived);
  await giveWay();
  const ordered = withPrerequisites(input, {
    ...departed,
    leavers: mayDelete(set.spec) ? departed.leavers : undefined,
  });
  const plan = await withNewcomers(reconcile, input, ordered);
  await giveWay();
  const regroups = moved && !change;
  const follows = followedBy(moves);
  const fields = {
    supersedes: change === 'members' || follows !== undefined || (moved && plan.applications.length === 0) || undefined,
    incomplete: whole.generated.desired.problems.length > 0 || undefined,
    deletes: deletesOf(plan, owned),
    follows,
    emptiesLane: (plan.applications.length === 0 && (moved || lane.name !== DEFAULT_LANE)) || undefined,
    ...(regroups && { regroups, ...carriedCommands(moves, plan) }),
    promotions: change || moved ? undefined : revivingPromotions(history),
  };
  await createRollout(reconcile, history.newest, plan, fields);
}

/** Creates the next Rollout if targets, steps, members or leavers differ from those of the newest generated one, or if a promotion revives that. */
async function createRolloutIfChanged(whole: SetReconcile, reconcile: LaneReconcile): Promise<void> {
  const { set, share, lane } = reconcile;
  const { desired } = share;
  const history = storedHistory(reconcile, lane.name);
  if (history.newestGenerated?.spec.number !== share.latest?.rollout.spec.number)
    throw new ApiError(409, 'Conflict', 'another Rollout has been created meanwhile');
  const previous = previousPlanOf(share);
  const draft = await lane.draftPlan({ spec: set.spec, desired, previous, previousSteps: previousStepsOf(share) });
  const moved = hasMoves(share);
  const change = !moved && staysEmpty(reconcile, history) ? undefined : draft.change;
  const wanted = change ?? (moved || revivingPromotions(history));
  if (!wanted && !leaversHaveChanged(await refreshAssessments(reconcile, history))) return;
  if (lane.oversized?.draft === draft) throw lane.oversized.error;

  await createNext(whole, reconcile, history, { ...draft, change }).catch((error: unknown) => {
    if (error instanceof WriteRefusedError && error.cause instanceof ChunkError) lane.oversized = { draft, error };
    throw error;
  });
}

/**
 * Makes a Rollout of what is new in each lane: a rollback that a person has asked for, or a change in what was generated.
 * No step runs until every lane has its Rollout, so a move is whole even if a crash comes in the middle of it.
 */
export async function planLanes(reconcile: SetReconcile, lanes: LaneReconcile[]): Promise<void> {
  for (const one of lanes) one.lane.warning = await rollBackOnRequest(one);
  if (reconcile.generated.desired.unread) return;
  let pending: InputsPending | undefined;
  // A lane that an application leaves keeps what the next one needs to know, until that has read it.
  for (const one of lanes.toSorted((a, b) => Number(b.share.arrivals.size > 0) - Number(a.share.arrivals.size > 0))) {
    await createRolloutIfChanged(reconcile, one).catch((error: unknown) => {
      // The other lanes start their reads meanwhile.
      if (!(error instanceof InputsPending) || one.share.arrivals.size > 0) throw error;
      pending = error;
    });
  }
  if (pending) throw pending;
  reconcile.state.releasedInputs = undefined;
}
