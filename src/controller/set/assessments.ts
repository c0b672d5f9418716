import { apiVersionOf, controllerOf, ownerReferenceTo } from '../../api/object.js';
import { openPlan, storedPlan, type Plan } from '../../api/plan.js';
import { ROLLOUT_FORMAT, type Rollout } from '../../api/rollout.js';
import { ChunkError } from '../../kube/chunks.js';
import { readKeeper } from '../../kube/namespace-owner.js';
import { assess } from '../../rollout/application/assess.js';
import { reportedAvailability } from '../../rollout/application/relapse.js';
import { History } from '../../rollout/history/history.js';
import { plansInUse, stagesOf, type Situation } from '../../rollout/snapshot.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { Pass } from './state.js';

/** A Rollout whose plan cannot be opened. Nothing is done for its set on a guess. */
export class UnreadablePlan extends Error {
  constructor({ metadata }: Rollout, cause: string) {
    super(
      `the plan of Rollout ${metadata.name} cannot be read: ${cause}. Deleting that Rollout makes the set plan anew`,
    );
  }
}

export function storedHistory({ context, set }: Omit<Pass, 'look'>): History {
  if (!stepsOf(set.spec)) return new History([]);
  return new History(
    context.rolloutsNamedFor(set).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
  );
}

export async function planOf({ context, set, fleet }: Omit<Pass, 'look'>, rollout: Rollout): Promise<Plan> {
  const { format, plan: stored } = rollout.spec;
  if (format > ROLLOUT_FORMAT) throw new UnreadablePlan(rollout, `its format is ${format}, from a later release`);
  const known = fleet.plans.get(stored.digest);
  if (known) return known;
  const value = await context.chunks.get(set, stored).catch((error: unknown) => {
    throw error instanceof ChunkError ? new UnreadablePlan(rollout, error.message) : error;
  });
  const parsed = storedPlan.safeParse(value);
  if (!parsed.success) throw new UnreadablePlan(rollout, parsed.error.issues[0]?.message ?? '');
  const plan = openPlan(parsed.data);
  fleet.plans.set(stored.digest, plan);
  return plan;
}

/** The plans in use that can be read now. A pass reports on the others. */
export async function readablePlans(pass: Omit<Pass, 'look'>): Promise<Plan[]> {
  const rollouts = plansInUse(storedHistory(pass), stepsOf(pass.set.spec) ?? []);
  return (await Promise.all(rollouts.map((rollout) => planOf(pass, rollout).catch(() => [])))).flat();
}

async function plansOf(pass: Pass, rollouts: Rollout[]): Promise<Map<number, Plan>> {
  const plans = new Map<number, Plan>();
  for (const rollout of rollouts) plans.set(rollout.spec.number, await planOf(pass, rollout));
  const inUse = new Set(rollouts.map(({ spec }) => spec.plan.digest));
  for (const digest of pass.fleet.plans.keys()) if (!inUse.has(digest)) pass.fleet.plans.delete(digest);
  return plans;
}

/** The names to assess again: everything if the set as a whole has changed, else the members of steps that have. */
function outdated({ context, set, fleet }: Pass, situation: Situation): Iterable<string> {
  const { history, stages, desired, plans } = situation;
  const changed = (part: string, basis: unknown[]): boolean => {
    const before = fleet.assessed.get(part);
    fleet.assessed.set(part, basis);
    return before?.length !== basis.length || basis.some((value, index) => value !== before[index]);
  };
  const commands = history.rollouts.map(
    (rollout) => `${rollout.metadata.uid} ${rollout.metadata.generation} ${history.isAborted(rollout)}`,
  );
  const lastRelease = history.released([...stages.keys()].at(-1) ?? '')?.spec.number;
  const whole = changed('', [desired, set.metadata.generation, commands.join(), lastRelease, history.completed.length]);
  const steps = [...stages].filter(([name, { next, started }]) =>
    changed(name, [next?.spec.number, started, history.released(name)?.spec.number]),
  );
  if (!whole)
    return steps
      .flatMap(([step]) => (['member', 'leaver'] as const).flatMap((mark) => fleet.board.list(step, mark)))
      .map(({ name }) => name);
  const planned = plans.get(history.newest?.spec.number ?? 0)?.applications.keys() ?? [];
  return new Set([...desired.applications.keys(), ...planned, ...context.ownedBy(set), ...fleet.board.names()]);
}

export function surroundingsOf({ context, set }: Pass): Pick<Situation, 'applicationNamed' | 'clusterOf'> {
  return {
    applicationNamed: (name) => context.applications.get(`${set.metadata.namespace}/${name}`),
    clusterOf: (destination) => context.settings.clusters().identify(destination),
  };
}

/** Brings the set's board up to date with a history, the cached Applications and the time. */
export async function survey(pass: Pass, history: History): Promise<Situation> {
  const { context, set, fleet, look } = pass;
  const steps = stepsOf(set.spec) ?? [];
  const situation: Situation = {
    set,
    desired: look.desired,
    engine: context.traits,
    apiVersion: apiVersionOf(context.applicationResource),
    owner: ownerReferenceTo(set),
    keeper: (fleet.keeper ??= await readKeeper(context.api, set.metadata.namespace ?? '')),
    project: (name) => context.settings.project(name),
    whySkipped: (destination) => context.settings.clusters().whySkipped(destination),
    ...surroundingsOf(pass),
    availabilityOf: (live) => context.workloadProbe?.answerFor(fleet, live) ?? reportedAvailability(live),
    hooksOf: (live) => context.hookProbe?.answerFor(pass, live) ?? { kind: 'finished' },
    history,
    stages: stagesOf(history, steps),
    releases: history.releases(),
    plans: await plansOf(pass, plansInUse(history, steps)),
  };
  const now = context.clock.now();
  const names = new Set([...outdated(pass, situation), ...fleet.changed, ...fleet.board.overtaken(now)]);
  fleet.changed.clear();
  for (const name of names) {
    for (const waiter of fleet.board.waitersOn(name)) names.add(waiter);
    const live = situation.applicationNamed(name);
    fleet.board.set(name, assess(situation, { name, live, refusal: fleet.refusals.get(name) }, now));
  }
  return situation;
}
