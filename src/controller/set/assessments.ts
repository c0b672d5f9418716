import { apiVersionOf, controllerOf, ownerReferenceTo } from '../../api/object.js';
import { openPlan, storedPlan, type Plan } from '../../api/plan.js';
import { ROLLOUT_FORMAT, type Rollout } from '../../api/rollout.js';
import { ChunkError } from '../../kube/chunks.js';
import { namespaceOwnerRef } from '../../kube/namespace-owner.js';
import { assess } from '../../rollout/application/assess.js';
import { reportedAvailability } from '../../rollout/application/relapse.js';
import { History } from '../../rollout/history/history.js';
import { activeStepsOf, plansInUse, type Pipeline } from '../../rollout/snapshot.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetReconcile } from './state.js';

/** A Rollout whose plan cannot be opened. Nothing is done for its set on a guess. */
export class UnreadablePlan extends Error {
  constructor({ metadata }: Rollout, cause: string) {
    super(
      `the plan of Rollout ${metadata.name} cannot be read: ${cause}. Deleting that Rollout makes the set plan anew`,
    );
  }
}

export function storedHistory({ context, set }: Omit<SetReconcile, 'generated'>): History {
  if (!stepsOf(set.spec)) return new History([]);
  return new History(
    context.rolloutsNamedFor(set).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
  );
}

export async function planOf(
  { context, set, state }: Omit<SetReconcile, 'generated'>,
  rollout: Rollout,
): Promise<Plan> {
  const { format, plan: stored } = rollout.spec;
  if (format > ROLLOUT_FORMAT) throw new UnreadablePlan(rollout, `its format is ${format}, from a later release`);
  const known = state.plans.get(stored.digest);
  if (known) return known;
  const value = await context.chunks.get(set, stored).catch((error: unknown) => {
    throw error instanceof ChunkError ? new UnreadablePlan(rollout, error.message) : error;
  });
  const parsed = storedPlan.safeParse(value);
  if (!parsed.success) throw new UnreadablePlan(rollout, parsed.error.issues[0]?.message ?? '');
  const plan = openPlan(parsed.data);
  state.plans.set(stored.digest, plan);
  return plan;
}

/** The plans in use that can be read now. A pass reports on the others. */
export async function readablePlans(reconcile: Omit<SetReconcile, 'generated'>): Promise<Plan[]> {
  const rollouts = plansInUse(storedHistory(reconcile), stepsOf(reconcile.set.spec) ?? []);
  return (await Promise.all(rollouts.map((rollout) => planOf(reconcile, rollout).catch(() => [])))).flat();
}

async function plansOf(reconcile: SetReconcile, rollouts: Rollout[]): Promise<Map<number, Plan>> {
  const plans = new Map<number, Plan>();
  for (const rollout of rollouts) plans.set(rollout.spec.number, await planOf(reconcile, rollout));
  const inUse = new Set(rollouts.map(({ spec }) => spec.plan.digest));
  for (const digest of reconcile.state.plans.keys()) if (!inUse.has(digest)) reconcile.state.plans.delete(digest);
  return plans;
}

/** The names to assess again: everything if the set as a whole has changed, else the members of steps that have. */
function outdated({ context, set, state }: SetReconcile, pipeline: Pipeline): Iterable<string> {
  const { history, steps: activeSteps, desired, plans } = pipeline;
  const changed = (part: string, basis: unknown[]): boolean => {
    const before = state.assessed.get(part);
    state.assessed.set(part, basis);
    return before?.length !== basis.length || basis.some((value, index) => value !== before[index]);
  };
  const commands = history.rollouts.map(
    (rollout) => `${rollout.metadata.uid} ${rollout.metadata.generation} ${history.isAborted(rollout)}`,
  );
  const lastRelease = history.released([...activeSteps.keys()].at(-1) ?? '')?.spec.number;
  const whole = changed('', [desired, set.metadata.generation, commands.join(), lastRelease, history.completed.length]);
  const steps = [...activeSteps].filter(([name, { next, started }]) =>
    changed(name, [next?.spec.number, started, history.released(name)?.spec.number]),
  );
  if (!whole)
    return steps
      .flatMap(([step]) => (['member', 'leaver'] as const).flatMap((flag) => state.apps.list(step, flag)))
      .map(({ name }) => name);
  const planned = plans.get(history.newest?.spec.number ?? 0)?.applications.keys() ?? [];
  return new Set([...desired.applications.keys(), ...planned, ...context.ownedBy(set), ...state.apps.names()]);
}

export function surroundingsOf({ context, set }: SetReconcile): Pick<Pipeline, 'applicationNamed' | 'clusterOf'> {
  return {
    applicationNamed: (name) => context.applications.get(`${set.metadata.namespace}/${name}`),
    clusterOf: (destination) => context.settings.clusters().identify(destination),
  };
}

/** Brings the set's board up to date with a history, the cached Applications and the time. */
export async function refreshAssessments(reconcile: SetReconcile, history: History): Promise<Pipeline> {
  const { context, set, state, generated } = reconcile;
  const steps = stepsOf(set.spec) ?? [];
  const pipeline: Pipeline = {
    set,
    desired: generated.desired,
    engine: context.traits,
    apiVersion: apiVersionOf(context.applicationResource),
    owner: ownerReferenceTo(set),
    namespaceOwner: (state.namespaceOwner ??= await namespaceOwnerRef(context.api, set.metadata.namespace ?? '')),
    project: (name) => context.settings.project(name),
    whySkipped: (destination) => context.settings.clusters().whySkipped(destination),
    ...surroundingsOf(reconcile),
    availabilityOf: (live) => context.workloadProbe?.answerFor(state, live) ?? reportedAvailability(live),
    hooksOf: (live) => context.hookProbe?.answerFor(reconcile, live) ?? { kind: 'finished' },
    history,
    steps: activeStepsOf(history, steps),
    releases: history.releases(),
    plans: await plansOf(reconcile, plansInUse(history, steps)),
  };
  const now = context.clock.now();
  const names = new Set([...outdated(reconcile, pipeline), ...state.changed, ...state.apps.dueBy(now)]);
  state.changed.clear();
  for (const name of names) {
    for (const waiter of state.apps.waitersOn(name)) names.add(waiter);
    const live = pipeline.applicationNamed(name);
    state.apps.set(name, assess(pipeline, { name, live, refusal: state.refusals.get(name) }, now));
  }
  return pipeline;
}
