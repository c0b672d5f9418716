/**
 * A change of lanes syncs nothing and skips no gate. An application brings along what was released to it, and takes
 * anything else through its new lane's steps. Those that stood before it are remembered: see gates/former-members.ts.
 */
import type { Arrival, FormerMember, Plan, PlannedApplication, StoredPlan } from '../../api/plan.js';
import { CONTROLLER_SIGNATURE, type RolloutSpec } from '../../api/rollout.js';
import { hasPassedOn, ticketOf, type Ticket } from '../../api/ticket.js';
import { groupBy } from '../../lib/lists.js';
import { oncePer } from '../../lib/memo.js';
import { releasedTargetOf } from '../application/targets.js';
import { lacks, type Desired } from '../desired.js';
import { isRollback, isSkipped, type History } from '../history/history.js';
import { membersOf } from '../history/plan.js';
import type { Observations, Releases } from '../pipeline.js';
import type { Grouping, Lane, PlannedRollout } from './grouping.js';

/** Skips by Fleetstep must leave room for people's own commands. */
const MAX_CARRIED_SKIPS = 40;

export const hasMoves = ({ arrivals, departures }: Lane): boolean => arrivals.size + departures.size > 0;

/** The Rollouts that last planned a lane's applications. Its own comes first. */
export const originsOf = ({ latest, arrivals }: Lane): PlannedRollout[] => [
  ...new Set([...(latest ? [latest] : []), ...arrivals.values()]),
];

export const previousStepsOf = (lane: Lane): string[] | undefined => originsOf(lane).at(-1)?.rollout.spec.steps;

/** What was last planned for the applications that a lane has now, as if that had been one plan. */
export const previousPlanOf = oncePer((lane: Lane): Plan | undefined => {
  const { latest, arrivals, departures } = lane;
  const origins = originsOf(lane);
  const base = latest?.plan.applications.size ? latest : origins.at(-1);
  if (!hasMoves(lane) || !base) return latest?.plan;
  const gathered = <T>(partOf: (plan: Plan) => ReadonlyMap<string, T>): Map<string, T> => {
    const entries = new Map([...(latest ? partOf(latest.plan) : [])].filter(([name]) => !departures.has(name)));
    for (const [name, { plan }] of arrivals) {
      const entry = partOf(plan).get(name);
      if (entry) entries.set(name, entry);
      else entries.delete(name);
    }
    return entries;
  };
  return {
    ...base.plan,
    applications: gathered(({ applications }) => applications),
    leavers: gathered(({ leavers }) => leavers),
    // No pass of this lane so far has had another lane's dropouts in mind.
    dropouts: origins.flatMap((origin) =>
      (origin.plan.dropouts ?? []).map((one) =>
        origin === latest ? one : { ...one, after: latest?.rollout.spec.number ?? 0 },
      ),
    ),
  };
});

export interface MoveInput extends Pick<Observations, 'applicationNamed'>, Pick<Grouping, 'laneOf'> {
  lane: Lane;
  history: History;
  /** What the lane of each of `originsOf` has released. */
  releasesOf(origin: PlannedRollout): Releases;
  /** The whole set's generation. */
  desired: Desired;
  /** The number of the set's newest Rollout. */
  highest: number;
}

function ticketNamed({ applicationNamed }: MoveInput, name: string): Ticket | undefined {
  const live = applicationNamed(name);
  return live && ticketOf(live);
}

/** A rollback that is under way counts as released, so that the move does not cut it short. */
function releasedIn(input: MoveInput, origin: PlannedRollout, name: string): Arrival['released'] {
  const releases = input.releasesOf(origin);
  const { history, plans } = releases;
  const rollback = history.rollouts.findLast((rollout) => isRollback(rollout) && history.isAlive(rollout));
  const restored = rollback && plans.get(rollback.spec.number)?.applications.get(name);
  if (restored?.target) return { rollout: rollback?.spec.number ?? 0, step: restored.step, target: restored.target };
  const entry = origin.plan.applications.get(name);
  const released = entry && releasedTargetOf(releases, entry, ticketNamed(input, name));
  return released && { rollout: released.rollout, step: entry.step, target: released.target };
}

/** Whether the sources ask something of an application that it has not both passed on and had released. */
function isUnsettled(input: MoveInput, origin: PlannedRollout, name: string): boolean {
  const wanted = input.desired.applications.get(name)?.target?.digest;
  if (wanted === undefined) return !lacks(input.desired, name);
  return releasedIn(input, origin, name)?.target.digest !== wanted || !hasPassedOn(ticketNamed(input, name), wanted);
}

/** The applications of a plan, by the Rollout that last planned them. */
function byOrigin({ lane }: MoveInput, plan: StoredPlan): Map<PlannedRollout | undefined, PlannedApplication[]> {
  return groupBy(
    plan.applications,
    ({ metadata: { name } }) =>
      lane.arrivals.get(name) ?? (lane.latest?.plan.applications.has(name) ? lane.latest : undefined),
  );
}

/** When a set is divided anew, a step that keeps some of its own applications answers for itself. That is what lanes are for. */
function partedFrom(
  input: MoveInput,
  plan: StoredPlan,
  origin: PlannedRollout,
  kept: PlannedApplication[],
): FormerMember[] {
  const { steps } = origin.rollout.spec;
  // One that was in no step may be on its way back to any.
  const held = new Set(kept.map(({ metadata }) => origin.plan.applications.get(metadata.name)?.step ?? steps.at(-1)));
  const divided = origin.plan.lanesBy !== plan.lanesBy;
  const last = steps.findLastIndex((step) => held.has(step));
  return steps
    .slice(0, Math.max(0, last))
    .filter((step) => !divided || !held.has(step))
    .flatMap((step) => membersOf(origin.plan, step).map(({ metadata: { name } }) => ({ name, step })))
    .filter(({ name }) => input.laneOf(name) !== input.lane.name && isUnsettled(input, origin, name))
    .map(({ name, step }) => ({
      name,
      step,
      after: input.highest,
      target: input.desired.applications.get(name)?.target,
    }));
}

/** Notes a lane's moves in its next plan, and carries on the notes of earlier moves until a Rollout has completed. */
export function withMoves(input: MoveInput, plan: StoredPlan): StoredPlan {
  const { lane, history, highest } = input;
  const previous = previousPlanOf(lane);
  const settled = history.completed.findLast((rollout) => !isRollback(rollout))?.spec.number ?? 0;
  const applications = plan.applications.map((entry): PlannedApplication => {
    const { name } = entry.metadata;
    const origin = lane.arrivals.get(name);
    if (origin) return { ...entry, arrival: { after: highest, released: releasedIn(input, origin, name) } };
    const arrival = previous?.applications.get(name)?.arrival;
    return arrival && arrival.after >= settled ? { ...entry, arrival } : entry;
  });
  const carried = originsOf(lane).flatMap((origin) => {
    const since = input.releasesOf(origin).history.completed.findLast((one) => !isRollback(one))?.spec.number ?? 0;
    return (origin.plan.formerMembers ?? []).filter(({ after }) => after >= since);
  });
  const parted = [...(hasMoves(lane) ? byOrigin(input, plan) : [])].flatMap(([origin, kept]) =>
    origin ? partedFrom(input, plan, origin, kept) : [],
  );
  const formerMembers = [...new Map([...carried, ...parted].map((one) => [one.name, one])).values()];
  return { ...plan, applications, formerMembers: formerMembers.length > 0 ? formerMembers : undefined };
}

/** For a lane that is made wholly of others' applications: the last good Rollout of the one lane that they come from. */
export function followedBy(input: MoveInput): number | undefined {
  const { arrivals, latest, departures } = input.lane;
  if (arrivals.size === 0 || [...(latest?.plan.applications.keys() ?? [])].some((name) => !departures.has(name)))
    return undefined;
  const [origin, ...others] = new Set(arrivals.values());
  if (!origin || others.length > 0) return 0;
  const { completed, rollouts } = input.releasesOf(origin).history;
  const last = completed.findLast(
    ({ spec }) => spec.number <= origin.rollout.spec.number || spec.restores !== undefined,
  );
  const first = rollouts.findLast(({ spec }) => spec.follows !== undefined);
  return last && last.spec.number >= (first?.spec.number ?? 0) ? last.spec.number : (first?.spec.follows ?? 0);
}

/** What people have decided about a change stands, for as long as only the lanes differ. */
export function carriedCommands(input: MoveInput, plan: StoredPlan): Pick<RolloutSpec, 'abort' | 'skips'> {
  const entries = [...byOrigin(input, plan)].flatMap(([origin, kept]) => {
    const history = origin && input.releasesOf(origin).history;
    return origin && history ? kept.map((entry) => ({ origin, history, entry })) : [];
  });
  const isStopped = ({ rollout }: PlannedRollout, history: History): boolean =>
    history.isAborted(rollout) ||
    history.rollouts.some((one) => isRollback(one) && one.spec.number > rollout.spec.number);
  const stopped =
    entries.find(
      ({ origin, history, entry }) => isStopped(origin, history) && isUnsettled(input, origin, entry.metadata.name),
    )?.origin ??
    originsOf(input.lane).find((origin) => plan.leavers && isStopped(origin, input.releasesOf(origin).history));
  const skips = entries.flatMap(({ origin, history, entry: { metadata, step = '' } }) => {
    const skipping = [origin.rollout, history.next(step)].find((rollout) => isSkipped(rollout, metadata.name));
    return skipping
      ? { application: metadata.name, by: CONTROLLER_SIGNATURE, reason: `as in rollout ${skipping.spec.number}` }
      : [];
  });
  return {
    abort: stopped && {
      by: CONTROLLER_SIGNATURE,
      reason: `it has the targets of rollout ${stopped.rollout.spec.number}, which was aborted or rolled back`,
    },
    skips: skips.length > 0 ? skips.slice(0, MAX_CARRIED_SKIPS) : undefined,
  };
}
