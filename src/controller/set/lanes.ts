/** Which lanes a reconcile works on. A commit to one lane of five hundred costs the others a comparison each. */
import { PAUSED, PAUSES } from '../../api/annotations.js';
import type { Application } from '../../api/application.js';
import { controllerOf } from '../../api/object.js';
import { pausesOn } from '../../api/pause.js';
import type { Rollout } from '../../api/rollout.js';
import { mapLimit } from '../../lib/concurrency/map-limit.js';
import { forEachInTurns, giveWay } from '../../lib/concurrency/turns.js';
import { laneKeyOf } from '../../rollout/dependencies/graph.js';
import { formerMembersOf } from '../../rollout/gates/former-members.js';
import { historiesOf, History, isRollback } from '../../rollout/history/history.js';
import {
  asksTheSame,
  groupIntoLanes,
  hasOneLane,
  withLatest,
  type Grouping,
  type PlannedRollout,
} from '../../rollout/lanes/grouping.js';
import { hasMoves } from '../../rollout/lanes/moves.js';
import { mayDelete } from '../../rollout/policy.js';
import type { LaneReconcile, SetReconcile, SetScope } from './context.js';
import { PARALLEL_READS, planOf, storedRollouts } from './plans.js';
import type { LaneState, SetState } from './state.js';

/** The generated Rollouts of a lane that its steps have not seen replaced, from the last one that they have run with. */
function replacedIn({ rollouts, newestGenerated }: History): Rollout[] {
  const generated = rollouts.filter((rollout) => !isRollback(rollout) && rollout !== newestGenerated);
  return newestGenerated?.status
    ? []
    : generated.slice(
        Math.max(
          0,
          generated.findLastIndex(({ status }) => status),
        ),
      );
}

async function ownedApplications({ context, set }: SetScope): Promise<Map<string, Application>> {
  const owned = new Map<string, Application>();
  await forEachInTurns(context.applicationsOf(set), (live) => owned.set(live.metadata.name, live));
  return owned;
}

const withPlans = (scope: SetScope, rollouts: Rollout[]): Promise<PlannedRollout[]> =>
  mapLimit(rollouts, PARALLEL_READS, async (rollout) => ({ rollout, plan: await planOf(scope, rollout) }));

/** Groups the applications anew, and has those that are of another lane now assessed there. */
async function regroup(
  reconcile: SetReconcile,
  histories: Map<string, History>,
  latest: PlannedRollout[],
): Promise<Grouping> {
  const { set, state, generated } = reconcile;
  const simple = hasOneLane(set.spec, [...histories.keys()]);
  const replaced = simple ? [] : await withPlans(reconcile, [...histories.values()].flatMap(replacedIn));
  const owned = simple ? new Map<string, Application>() : await ownedApplications(reconcile);
  const grouping = await groupIntoLanes({ spec: set.spec, desired: generated.desired, latest, replaced, owned });
  for (const name of state.lanes.keys()) if (!grouping.lanes.has(name)) dropLane(state, name);
  await forEachInTurns(simple ? [] : state.assessedBy, ([name, lane]) => {
    if (grouping.laneOf(name, owned.get(name)) !== lane.name) state.markChanged(name);
  });
  await forEachInTurns(owned.keys(), (name) => state.assessedBy.has(name) || state.markChanged(name));
  return grouping;
}

/** Whether no Rollout has come or gone since the applications were last grouped. */
export const isGrouped = ({ grouping, rolloutsVersion }: SetState): boolean =>
  grouping?.rolloutsVersion === rolloutsVersion;

async function groupingOf(reconcile: SetReconcile): Promise<Grouping> {
  const {
    set: { spec },
    state,
    generated: { desired },
  } = reconcile;
  const { rolloutsVersion } = state;
  const known = state.grouping?.spec === spec && state.grouping.desired === desired ? state.grouping.value : undefined;
  if (known && isGrouped(state)) return known;
  const histories = historiesOf(storedRollouts(reconcile));
  const latest = await withPlans(
    reconcile,
    [...histories.values()].flatMap(({ newestGenerated }) => newestGenerated ?? []),
  );
  const value =
    (known && known.lanes.size > 1 ? withLatest(known, latest) : undefined) ??
    (await regroup(reconcile, histories, latest));
  state.grouping = { spec, desired, rolloutsVersion, value };
  state.newestRollout = new History([...histories.values()].flatMap(({ newest }) => newest ?? [])).newest?.spec.number;
  return isGrouped(state) ? value : groupingOf(reconcile);
}

function dropLane(state: SetState, lane: string): void {
  for (const name of state.lane(lane).apps.names()) {
    state.assessedBy.delete(name);
    state.markChanged(name);
  }
  state.lanes.delete(lane);
}

/** The lane that is to assess an application. One that nothing generates or plans may have a label that no lane has. */
export function laneOfApplication(
  { context, set, grouping }: Pick<LaneReconcile, 'context' | 'set' | 'grouping'>,
  name: string,
): string | undefined {
  return grouping.laneOf(name) ?? grouping.laneOf(name, context.applications.get(`${set.metadata.namespace}/${name}`));
}

/** Passes each changed application on to its lane, and to the one that had it. */
export function routeChanges(reconcile: Pick<LaneReconcile, 'context' | 'set' | 'state' | 'grouping'>): void {
  const { state, grouping } = reconcile;
  for (const name of state.changed) {
    const lane = laneOfApplication(reconcile, name);
    state.assessedBy.get(name)?.changed.add(name);
    if (lane !== undefined && grouping.lanes.has(lane)) state.lane(lane).changed.add(name);
    else if (lane !== undefined && isNewLane(reconcile, name)) state.grouping = undefined;
  }
  state.changed.clear();
}

/** An Application of the set that has turned up with a label of its own, and is to be deleted. */
function isNewLane({ context, set }: SetScope, name: string): boolean {
  const live = context.applications.get(`${set.metadata.namespace}/${name}`);
  return live !== undefined && controllerOf(live)?.uid === set.metadata.uid && mayDelete(set.spec);
}

/** All that a lane's decisions read of the set as a whole. */
function sharedBasis({ context, set }: SetReconcile): unknown[] {
  const { annotations = {} } = set.metadata;
  const pauses = pausesOn(set, context.clock.now()).length;
  return [
    set.spec,
    annotations[PAUSED],
    annotations[PAUSES],
    pauses,
    context.settings.projects(),
    context.settings.clusters(),
  ];
}

/** Whether it waits for something outside the lane that tells it of no change, so that it has to look each time. */
function looksOutward({ apps, pipeline, report }: LaneState): boolean {
  return (
    apps.total('leaver') > 0 ||
    (pipeline !== undefined && formerMembersOf(pipeline) !== undefined && report?.state !== 'Ready')
  );
}

function isDue({ state, lane, share, cycle }: LaneReconcile, shared: unknown[], now: number): boolean {
  const { basis, apps, touched, changed, wakeAt = Infinity } = lane;
  if (!basis || touched || changed.size > 0 || wakeAt <= now || state.stall !== undefined || looksOutward(lane))
    return true;
  if (hasMoves(share) || cycle !== lane.pipeline?.cycle || shared.some((input, index) => input !== basis.shared[index]))
    return true;
  return (
    basis.desired !== share.desired &&
    (apps.total('unadopted') + apps.total('awaitingDependency') > 0 || !asksTheSame(basis.desired, share.desired))
  );
}

/** Every lane of the set, and of those the ones that need work. A lane stays due until its reconcile has set `wakeAt`. */
export async function lanesFor(reconcile: SetReconcile): Promise<{ all: LaneReconcile[]; due: LaneReconcile[] }> {
  const { context, set, state } = reconcile;
  const grouping = await groupingOf(reconcile);
  await giveWay();
  const cycles = context.dependencies.cyclesOf(reconcile);
  routeChanges({ ...reconcile, grouping });
  const all = [...grouping.lanes.values()].map((share): LaneReconcile => {
    const cycle = cycles.size > 0 ? cycles.get(laneKeyOf(set, share.name)) : undefined;
    return { ...reconcile, grouping, share, lane: state.lane(share.name), cycle };
  });
  const [shared, now] = [sharedBasis(reconcile), context.clock.now()];
  const due = all.length === 1 ? all : all.filter((one) => isDue(one, shared, now));
  for (const { lane, share } of all) lane.basis = { desired: share.desired, shared };
  for (const { lane } of due) Object.assign(lane, { touched: false, wakeAt: now });
  return { all, due };
}
