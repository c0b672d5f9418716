/** Sorts a set's applications into lanes. Labels alone decide, so an application is never in two. */
import type { Application } from '../../api/application.js';
import type { ApplicationSetSpec } from '../../api/application-set.js';
import type { Metadata } from '../../api/object.js';
import type { Plan } from '../../api/plan.js';
import { DEFAULT_LANE, laneOfRollout, type Rollout } from '../../api/rollout.js';
import { sourcesOf } from '../../api/source.js';
import type { Problem } from '../../generate/generation.js';
import { forEachInTurns, mapInTurns } from '../../lib/concurrency/turns.js';
import { sameJson } from '../../lib/json.js';
import { groupBy } from '../../lib/lists.js';
import { refKey, type Desired, type DesiredApplication } from '../desired.js';
import { mayDelete } from '../policy.js';
import { laneFor, lanesOf, stepFor, stepsOf } from '../step/strategy.js';

/** A generated Rollout with its plan. */
export interface PlannedRollout {
  rollout: Rollout;
  plan: Plan;
}

export interface GroupingInput {
  spec: ApplicationSetSpec;
  desired: Desired;
  /** The newest generated Rollout of each lane. */
  latest: PlannedRollout[];
  /** The Rollouts that those replaced, in lanes whose steps have not run since. Applications may be on their way from them. */
  replaced: PlannedRollout[];
  owned: ReadonlyMap<string, Application>;
}

export interface Lane {
  name: string;
  desired: Desired;
  /** Its newest generated Rollout. */
  latest?: PlannedRollout;
  /** By name: the applications and leavers that it has yet to plan, with the Rollout of another lane that last did. */
  arrivals: Map<string, PlannedRollout>;
  /** The names in its plan that are of another lane now. */
  departures: Set<string>;
}

export interface Grouping {
  lanes: ReadonlyMap<string, Lane>;
  /** `live` tells for an Application that nothing else knows of. */
  laneOf(name: string, live?: Application): string | undefined;
}

const namesIn = ({ applications, leavers }: Plan, owned: GroupingInput['owned']): string[] => [
  ...applications.keys(),
  ...[...leavers.keys()].filter((name) => owned.has(name)),
];

/** By name: the last Rollout that planned it. */
async function homesOf({ latest, replaced, desired, owned }: GroupingInput): Promise<Map<string, PlannedRollout>> {
  const inOrder = (rollouts: PlannedRollout[]): PlannedRollout[] =>
    rollouts.toSorted((a, b) => a.rollout.spec.number - b.rollout.spec.number);
  const homes = new Map<string, PlannedRollout>();
  for (const home of inOrder(replaced))
    await forEachInTurns(
      home.plan.applications.keys(),
      (name) => desired.applications.has(name) && homes.set(name, home),
    );
  for (const home of inOrder(latest)) await forEachInTurns(namesIn(home.plan, owned), (name) => homes.set(name, home));
  return homes;
}

/** The lane of each name that is generated, planned or named by a problem. What generation has missed keeps its labels. */
async function placesOf(
  { spec, desired, owned }: GroupingInput,
  homes: ReadonlyMap<string, PlannedRollout>,
): Promise<Map<string, string>> {
  const by = lanesOf(spec)?.by;
  const places = new Map<string, string>();
  for (const { application } of desired.problems) {
    if (application)
      places.set(application.name, laneFor(by, (owned.get(application.name)?.metadata ?? application).labels));
  }
  await forEachInTurns(homes, ([name, { rollout, plan }]) => {
    if (desired.applications.has(name)) return;
    const labels = (): Metadata['labels'] => (plan.applications.get(name) ?? owned.get(name))?.metadata.labels;
    places.set(name, plan.lanesBy === by ? laneOfRollout(rollout) : laneFor(by, labels()));
  });
  await forEachInTurns(desired.applications, ([name, { metadata }]) => places.set(name, laneFor(by, metadata.labels)));
  return places;
}

/** Any other problem, such as a file that cannot be read, may stand for applications that nobody can name. */
const isOfOneApplication = ({ reason, application }: Problem): boolean =>
  reason === 'ApplicationValidationError' && application !== undefined;

interface Membership {
  generated: DesiredApplication[];
  /** The problems that name one of its applications. */
  problems: Problem[];
  /** It had an application that the generation lacks, and that is no known leaver. */
  misses: boolean;
  isNew: boolean;
}

/** A problem that names nobody is a lane's if the lane misses an application, or is new and may be missing a whole step. */
function problemsOf({ spec, desired }: GroupingInput, { generated, problems, misses, isNew }: Membership): Problem[] {
  const vague = desired.problems.filter((problem) => !isOfOneApplication(problem));
  if (vague.length === 0 || (!misses && !isNew)) return problems;
  const steps = stepsOf(spec) ?? [];
  const filled = new Set(generated.map(({ metadata }) => stepFor(steps, metadata.labels)));
  if (!misses && steps.every((step) => filled.has(step))) return problems;
  if (problems.some((problem) => vague.includes(problem))) return problems;
  // Whichever application those name is another lane's to freeze.
  const anonymous = vague.filter(({ application }) => !application);
  return [...problems, ...(anonymous.length > 0 ? anonymous : vague.map(({ application, ...problem }) => problem))];
}

function desiredOf(input: GroupingInput, membership: Membership): Desired {
  const { desired } = input;
  const { generated } = membership;
  const problems = problemsOf(input, membership);
  const refs = desired.pins.length > 1 && new Set(generated.flatMap(({ spec }) => sourcesOf(spec).map(refKey)));
  return {
    ...desired,
    applications: new Map(generated.map((one) => [one.metadata.name, one])),
    problems,
    pins: refs ? desired.pins.filter((pin) => refs.has(refKey(pin))) : desired.pins,
    incompleteElsewhere: problems.length === 0 && desired.problems.length > 0,
  };
}

async function lanesFor(
  input: GroupingInput,
  homes: ReadonlyMap<string, PlannedRollout>,
  laneOf: Grouping['laneOf'],
): Promise<Lane[]> {
  const { spec, desired, owned } = input;
  const laneOfName = (name: string): string => laneOf(name, owned.get(name)) ?? DEFAULT_LANE;
  const generated = new Map<string, DesiredApplication[]>();
  await forEachInTurns(desired.applications.values(), (one) => {
    const lane = laneOfName(one.metadata.name);
    if (!generated.get(lane)?.push(one)) generated.set(lane, [one]);
  });
  const problems = groupBy(desired.problems, ({ application }) => application && laneOfName(application.name));
  const latest = new Map(input.latest.map((one) => [laneOfRollout(one.rollout), one]));
  const moved: [string, PlannedRollout][] = [];
  await forEachInTurns(homes, (home) => laneOfRollout(home[1].rollout) !== laneOfName(home[0]) && moved.push(home));
  const arrivals = groupBy(moved, ([name]) => laneOfName(name));
  const missing = new Set<string>();
  const noteIfMissed = (name: string): void => {
    if (!desired.applications.has(name) && !homes.get(name)?.plan.leavers.has(name)) missing.add(laneOfName(name));
  };
  await forEachInTurns(homes.keys(), noteIfMissed);
  if (mayDelete(spec)) await forEachInTurns(owned.keys(), noteIfMissed);
  const laned = lanesOf(spec) !== undefined;
  const names = [
    ...(laned ? [] : [DEFAULT_LANE]),
    ...generated.keys(),
    ...problems.keys(),
    ...latest.keys(),
    ...arrivals.keys(),
    ...missing,
  ];
  return mapInTurns(new Set(names.filter((name) => name !== undefined)), (name): Lane => {
    const own = latest.get(name);
    const isNew = !own?.plan.complete && generated.has(name);
    const membership = {
      generated: generated.get(name) ?? [],
      problems: problems.get(name) ?? [],
      misses: missing.has(name),
      isNew,
    };
    // A leaver's name may have been used again since, in another lane.
    const members = own
      ? namesIn(own.plan, owned).filter((one) => own.plan.applications.has(one) || homes.get(one) === own)
      : [];
    const departures = members.filter((member) => laneOfName(member) !== name);
    const share = laned || name !== DEFAULT_LANE ? desiredOf(input, membership) : desired;
    return {
      name,
      desired: share,
      latest: own,
      arrivals: new Map(arrivals.get(name)),
      departures: new Set(departures),
    };
  });
}

/** Whether a set has one lane, and no Rollout of any other. */
export const hasOneLane = (spec: ApplicationSetSpec, lanesWithRollouts: string[]): boolean =>
  !lanesOf(spec) && lanesWithRollouts.every((lane) => lane === DEFAULT_LANE);

export async function groupIntoLanes(input: GroupingInput): Promise<Grouping> {
  const { spec, desired, latest } = input;
  if (
    hasOneLane(
      spec,
      latest.map(({ rollout }) => laneOfRollout(rollout)),
    )
  ) {
    const lane = { name: DEFAULT_LANE, desired, latest: latest[0], arrivals: new Map(), departures: new Set<string>() };
    return { lanes: new Map([[DEFAULT_LANE, lane]]), laneOf: () => DEFAULT_LANE };
  }
  const homes = await homesOf(input);
  const places = await placesOf(input, homes);
  const laneOf: Grouping['laneOf'] = (name, live) =>
    places.get(name) ?? (live && laneFor(lanesOf(spec)?.by, live.metadata.labels));
  const lanes = await lanesFor(input, homes, laneOf);
  return { lanes: new Map(lanes.map((lane) => [lane.name, lane])), laneOf };
}

/** Whether two generations ask the same of a lane. A commit to another lane changes only its pins. */
export function asksTheSame(a: Desired, b: Desired): boolean {
  if (a === b) return true;
  const rest = ({ problems, mayBeEmpty, lost, incompleteElsewhere, unread }: Desired): unknown => [
    problems,
    mayBeEmpty,
    [...lost],
    incompleteElsewhere,
    unread,
  ];
  if (a.applications.size !== b.applications.size || b.lost.size > 0 || !sameJson(rest(a), rest(b))) return false;
  for (const [name, one] of a.applications) {
    const other = b.applications.get(name);
    if (one.metadata !== other?.metadata || one.target?.digest !== other.target?.digest) return false;
  }
  return true;
}

/** The same grouping with other newest Rollouts, where it is plain that they move nobody. Otherwise undefined. */
export function withLatest(grouping: Grouping, latest: PlannedRollout[]): Grouping | undefined {
  const byLane = new Map(latest.map((one) => [laneOfRollout(one.rollout), one]));
  const isPlain = ({ desired }: Lane, one: PlannedRollout | undefined): boolean =>
    one?.plan.complete === true &&
    one.plan.leavers.size === 0 &&
    one.plan.applications.size === desired.applications.size &&
    [...desired.applications.keys()].every((name) => one.plan.applications.has(name));
  const lanes = new Map<string, Lane>();
  for (const [name, lane] of grouping.lanes) {
    const newest = byLane.get(name);
    const same = newest?.rollout.metadata.uid === lane.latest?.rollout.metadata.uid;
    if (
      lane.arrivals.size + lane.departures.size > 0 ||
      !(same || (isPlain(lane, lane.latest) && isPlain(lane, newest)))
    )
      return undefined;
    lanes.set(name, same ? lane : { ...lane, latest: newest });
  }
  return latest.every(({ rollout }) => lanes.has(laneOfRollout(rollout))) ? { ...grouping, lanes } : undefined;
}
