/** Only a true newcomer joins without gates. These are the rules that tell one, when a plan is made. */
import type { Application } from '../../api/application.js';
import type { Destination } from '../../api/application-spec.js';
import type { Plan, PlannedApplication, StoredPlan, Target } from '../../api/plan.js';
import type { Rollout } from '../../api/rollout.js';
import { hasPassedOn, ticketOf, type Ticket } from '../../api/ticket.js';
import { mapInTurns } from '../../lib/concurrency/turns.js';
import { sameJson } from '../../lib/json.js';
import { joinedTogether } from '../application/newcomers.js';
import type { Observations, Pipeline } from '../pipeline.js';
import type { PlanningInput } from './departures.js';
import { InputEvidence, type Reader } from './input-evidence.js';
import { joinedTarget, membersOf } from './plan.js';

export interface JoiningInput
  extends PlanningInput, Pick<Observations, 'applicationNamed'>, Pick<Pipeline, 'clusters'> {
  /** The set's Applications that it no longer generates, in whichever lane. */
  leaving: Application[];
}

/** What a step last passed. */
export interface ReleasedPlan {
  rollout: Rollout;
  plan: Plan;
}

type Joined = PlannedApplication['joined'];

const ticketOn = (live: Application | undefined): Ticket | undefined => live && ticketOf(live);

const hasPassed = (live: Application | undefined): boolean => ticketOn(live)?.outcome?.state === 'Healthy';

export async function withNewcomersMarked(
  { previous, applicationNamed }: JoiningInput,
  plan: StoredPlan,
): Promise<StoredPlan> {
  if (!previous) return plan;
  const applications = await mapInTurns(plan.applications, (entry): PlannedApplication => {
    const [before, live] = [previous.applications.get(entry.metadata.name), applicationNamed(entry.metadata.name)];
    return (before ? before.newcomer && !hasPassed(live) : !live) ? { ...entry, newcomer: true } : entry;
  });
  return { ...plan, applications };
}

/** Whether a step has released anything that a newcomer could get. An empty step passes without its gates. */
export function acceptsNewcomers(plan: StoredPlan, step: string, released: Plan): boolean {
  return released.template === plan.template && membersOf(released, step).length > 0;
}

/** What the last plan decided about joining, where that still stands. One that was given its turn keeps it. */
export function earlierDecision(
  { previous }: JoiningInput,
  { metadata, step, target }: PlannedApplication,
  { rollout }: ReleasedPlan,
): { joined: Joined } | undefined {
  const before = previous?.applications.get(metadata.name);
  if (!before || before.step !== step || before.frozen) return undefined;
  if (!before.joined) return { joined: undefined };
  const same = before.joined.rollout === rollout.spec.number && sameJson(before.target?.spec, target?.spec);
  return same ? { joined: before.joined } : undefined;
}

/** An Application that exists is no newcomer, unless it is only back from an absence and would get nothing new. */
function isUnchanged({ applicationNamed }: JoiningInput, { metadata, step, joined }: PlannedApplication): boolean {
  const live = applicationNamed(metadata.name);
  const ticket = ticketOn(live);
  return ticket !== undefined && ticket.digest === joined?.digest && (ticket.step === step || hasPassed(live));
}

/** The places that applications have left. Whoever comes there replaces what runs. */
function vacatedIn(
  { previous, leaving, clusters }: JoiningInput,
  plan: StoredPlan,
): (destination: Destination) => boolean {
  const keyOf = (destination: Destination): string =>
    `${clusters.identify(destination)} ${destination.namespace ?? ''}`;
  const planned = new Set(plan.applications.map(({ metadata }) => metadata.name));
  const former = [...(previous?.applications.values() ?? [])].map(({ metadata, target }) => ({
    metadata,
    spec: target?.spec,
  }));
  const places = new Set(
    [...leaving, ...former].flatMap(({ metadata, spec }) =>
      spec && !planned.has(metadata.name) ? keyOf(spec.destination) : [],
    ),
  );
  return (destination) => places.has(keyOf(destination));
}

/** Whether a newcomer would bring its step an input that an earlier step reads, and has not passed on. */
function proofsIn(
  input: JoiningInput,
  plan: StoredPlan,
): (entry: PlannedApplication, release: ReleasedPlan) => boolean {
  const { steps, applicationNamed } = input;
  const names = steps.map(({ name }) => name);
  const entries = new Map(plan.applications.map((entry) => [entry.metadata.name, entry]));
  const readerOf = (entry: PlannedApplication): Reader[] =>
    [entry.target, joinedTarget(entry)].flatMap((target) => {
      const { name } = entry.metadata;
      if (!target) return [];
      const passed = hasPassedOn(ticketOn(applicationNamed(name)), target.digest);
      return [{ name, target, verdict: passed ? 'passed' : 'unproven', fate: '' }];
    });
  const known = new Map<string, InputEvidence>();
  const evidenceOf = (step: string, release: ReleasedPlan): InputEvidence => {
    const key = `${release.rollout.spec.number} ${step}`;
    const members = (): PlannedApplication[] => [
      ...membersOf(release.plan, step),
      ...plan.applications.filter((entry) => entry.step === step),
    ];
    return known.get(key) ?? (known.set(key, new InputEvidence(members().flatMap(readerOf))).get(key) as InputEvidence);
  };
  return (entry, release) => {
    const peers = membersOf(release.plan, entry.step).flatMap(({ target }) => target ?? []);
    const change = { target: joinedTarget(entry) as Target, known: peers };
    const earlier = names.slice(0, names.indexOf(entry.step ?? ''));
    const counts = ({ name }: Reader): boolean => !joinedTogether(input.clusters, entry, entries.get(name));
    return earlier.every((name) => !evidenceOf(name, release).objectionTo(change, counts));
  };
}

/** Takes `joined` off those candidates that are no true newcomers, so that they take their turn. */
export function withTrueNewcomers(
  input: JoiningInput,
  plan: StoredPlan,
  releases: ReadonlyMap<string, ReleasedPlan>,
): StoredPlan {
  if (!plan.applications.some(({ joined }) => joined)) return plan;
  const [isVacated, isProven] = [vacatedIn(input, plan), proofsIn(input, plan)];
  const applications = plan.applications.map((entry) => {
    const release = releases.get(entry.step ?? '');
    if (!entry.joined || !entry.target || !release || earlierDecision(input, entry, release)) return entry;
    const exists = input.applicationNamed(entry.metadata.name) !== undefined;
    const joins = exists
      ? isUnchanged(input, entry)
      : !isVacated(entry.target.spec.destination) && isProven(entry, release);
    return joins ? entry : { ...entry, joined: undefined };
  });
  return { ...plan, applications };
}
