/** Reads a set's Rollouts and their plans. */
import { controllerOf } from '../../api/object.js';
import { openPlan, storedPlan, type Plan } from '../../api/plan.js';
import { ROLLOUT_FORMAT, type Rollout } from '../../api/rollout.js';
import { ChunkError } from '../../kube/chunks.js';
import { History } from '../../rollout/history/history.js';
import { plansInUse } from '../../rollout/pipeline.js';
import { stepsOf } from '../../rollout/step/strategy.js';
import type { SetScope } from './context.js';

/** A Rollout whose plan cannot be opened. Nothing is done for its set on a guess. */
export class UnreadablePlan extends Error {
  constructor({ metadata }: Rollout, cause: string) {
    super(
      `the plan of Rollout ${metadata.name} cannot be read: ${cause}. Deleting that Rollout makes the set plan anew`,
    );
  }
}

export function storedHistory({ context, set }: SetScope): History {
  if (!stepsOf(set.spec)) return new History([]);
  return new History(
    context.rolloutsNamedFor(set).filter((rollout) => controllerOf(rollout)?.uid === set.metadata.uid),
  );
}

export async function planOf({ context, set, state }: SetScope, rollout: Rollout): Promise<Plan> {
  const { format, plan: stored } = rollout.spec;
  if (format > ROLLOUT_FORMAT) throw new UnreadablePlan(rollout, `its format is ${format}, from a later release`);
  const known = state.pipeline.plans.get(stored.digest);
  if (known) return known;
  const value = await context.chunks.get(set, stored).catch((error: unknown) => {
    throw error instanceof ChunkError ? new UnreadablePlan(rollout, error.message) : error;
  });
  const parsed = storedPlan.safeParse(value);
  if (!parsed.success) throw new UnreadablePlan(rollout, parsed.error.issues[0]?.message ?? '');
  const plan = openPlan(parsed.data);
  state.pipeline.plans.set(stored.digest, plan);
  return plan;
}

/** The plans in use that can be read now. A reconcile reports on the others. */
export async function readablePlans(scope: SetScope): Promise<Plan[]> {
  const rollouts = plansInUse(storedHistory(scope), stepsOf(scope.set.spec) ?? []);
  return (await Promise.all(rollouts.map((rollout) => planOf(scope, rollout).catch(() => [])))).flat();
}

/** By Rollout number. Any other plan is forgotten. */
export async function loadPlans(scope: SetScope, rollouts: Rollout[]): Promise<Map<number, Plan>> {
  const plans = new Map<number, Plan>();
  for (const rollout of rollouts) plans.set(rollout.spec.number, await planOf(scope, rollout));
  const inUse = new Set(rollouts.map(({ spec }) => spec.plan.digest));
  const kept = scope.state.pipeline.plans;
  for (const digest of kept.keys()) if (!inUse.has(digest)) kept.delete(digest);
  return plans;
}
